"""A job as the API shows it."""

from datetime import datetime
from typing import Any

from service.core.base import Notice, Record
from service.db.jobs import Kind, Status


class Job(Record):
    """A training run, or a comparison of many."""

    id: str
    kind: Kind
    status: Status
    progress: float
    """From 0 to 1."""
    model_id: str | None
    """The model that a training job made, once it has succeeded."""
    error: Notice | None
    """Why the job failed."""
    warnings: list[Notice]
    """What to know about the model, such as why the site does not serve it."""
    site: str
    dataset_id: str | None
    """For a job on a site's log, the snapshot. Null until a retraining has ended."""
    parent_id: str | None
    """The comparison that this job is a part of."""
    request: dict[str, Any]
    """The request as it was accepted, with its features resolved."""
    attempts: int
    """How many times a worker has taken the job."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
