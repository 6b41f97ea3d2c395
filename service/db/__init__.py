"""Tables and sessions. Every table is imported here, so that foreign keys always resolve."""

from service.db import datasets, jobs, keys, log, receptors, registry

__all__ = ["datasets", "jobs", "keys", "log", "receptors", "registry"]
