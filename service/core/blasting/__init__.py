"""The blast designer's arithmetic: units, limits, charge per delay and the inverse questions."""
