"""A site's log: its stations, blasts and readings, and the scorecard of its forecasts."""
