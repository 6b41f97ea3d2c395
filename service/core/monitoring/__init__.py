"""Judges a model's forecasts against the readings that came after them."""
