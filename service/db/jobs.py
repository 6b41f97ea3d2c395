"""Jobs. The row is the truth: a message on the broker only says that it is worth a look."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, CheckedText, JsonList, JsonObject, new_id, utc_now

Kind = Literal["train", "compare", "retrain"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        sa.UniqueConstraint("site", "idempotency_key"),
        sa.Index(None, "site", "id"),
        sa.Index(None, "site", "started_at"),
        sa.Index(None, "status", "id"),
        sa.Index(None, "parent_id", "status"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[Kind] = mapped_column(CheckedText)
    site: Mapped[str]
    dataset_id: Mapped[str | None] = mapped_column(
        sa.ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    """A retraining takes the log as it is when it starts, and has no dataset until it ends."""
    parent_id: Mapped[str | None] = mapped_column(sa.ForeignKey("jobs.id", ondelete="CASCADE"))
    position: Mapped[int | None]
    """A child's place among its parent's children, from 0."""
    request: Mapped[JsonObject]
    idempotency_key: Mapped[str | None]

    status: Mapped[Status] = mapped_column(CheckedText, default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    model_id: Mapped[str | None]
    result: Mapped[JsonObject | None] = mapped_column(deferred=True)
    """A comparison's leaderboard."""
    warnings: Mapped[JsonList] = mapped_column(default=list)
    error: Mapped[JsonObject | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    attempt: Mapped[int] = mapped_column(default=0)
    """Raised by each claim. A worker's writes count only while this is still its number."""
    crashes: Mapped[int] = mapped_column(default=0)
    lease_ends: Mapped[float | None]
    """Seconds on the database's clock. None while no worker holds the job."""


class WorkerRow(Base):
    """A worker that has lately been heard from."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    lease_ends: Mapped[float]
