"""Requests a second, beside other model servers. Run `python -m benchmarks.serving`."""
