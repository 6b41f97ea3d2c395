"""Model versions, and which of them each site serves."""
