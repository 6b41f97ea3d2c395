"""The ppvcast service: its HTTP API, storage and numerical core."""
