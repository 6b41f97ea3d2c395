"""Compare algorithms and settings on the same held-out blasts."""
