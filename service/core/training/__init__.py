"""From readings to a validated model and its report."""
