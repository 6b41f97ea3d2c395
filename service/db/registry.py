"""Sites, their model versions, and which version served when."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, CheckedText, JsonObject, new_id, utc_now

Action = Literal["chosen_by_job", "chosen_by_hand", "rolled_back"]


class SiteRow(Base):
    __tablename__ = "sites"

    name: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str | None]
    """The chosen model. Its row in the history holds the foreign key, which avoids a cycle."""
    last_version: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)
    """Raised by every change to what the site serves. API processes watch it."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ModelRow(Base):
    __tablename__ = "models"
    __table_args__ = (sa.UniqueConstraint("site", "version"), sa.Index(None, "site", "id"))

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"))
    version: Mapped[int]
    dataset_id: Mapped[str] = mapped_column(sa.ForeignKey("datasets.id"), index=True)
    job_id: Mapped[str | None] = mapped_column(unique=True)
    """None for a dataset's site law, which is fitted at upload."""
    algorithm: Mapped[str]
    recipe: Mapped[str | None]
    error_ratio: Mapped[float | None]
    beats_usbm: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    # The large columns come last, so that SQLite reads the others without walking past them.
    libraries: Mapped[JsonObject] = mapped_column(deferred=True)
    report: Mapped[JsonObject] = mapped_column(deferred=True)
    fitted: Mapped[str] = mapped_column(deferred=True)
    """The model's JSON, as text: it is served as stored, and damage shows when it is parsed."""
    held_out: Mapped[str | None] = mapped_column(deferred=True)


class ServingRow(Base):
    """A change of a site's chosen model."""

    __tablename__ = "servings"
    __table_args__ = (sa.Index(None, "site", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"))
    model_id: Mapped[str | None] = mapped_column(sa.ForeignKey("models.id"), index=True)
    action: Mapped[Action] = mapped_column(CheckedText)
    key_id: Mapped[str | None]
    started_at: Mapped[datetime] = mapped_column(default=utc_now)
    ended_at: Mapped[datetime | None]
