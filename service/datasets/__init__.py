"""Blast records: upload, storage, export and statistics."""
