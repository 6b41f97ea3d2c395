"""Ranks algorithms by their errors on the same held-out blasts."""
