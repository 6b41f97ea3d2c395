"""What every route shares: problem responses, authentication and measurement."""
