"""Training and comparison jobs."""
