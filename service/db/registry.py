"""Sites, their model versions, and which version served when."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, CheckedText, JsonList, JsonObject, new_id, utc_now
from service.db.datasets import PpvKind

Action = Literal[
    "chosen_by_job", "chosen_by_hand", "rolled_back", "retrained", "lost_to_law", "log_replaced"
]


class SiteRow(Base):
    __tablename__ = "sites"

    name: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str | None]
    """The chosen model. Like `law_id` it has no foreign key, which would make a cycle."""
    last_version: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)
    """Raised by every change to what the site serves. API processes watch it."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    last_entry: Mapped[int] = mapped_column(default=0)
    """The number of the newest entry in the log."""
    log_position: Mapped[int] = mapped_column(default=0)
    """The number of the newest entry that changed which readings are fitted."""
    readings: Mapped[int] = mapped_column(default=0)
    held: Mapped[int] = mapped_column(default=0)
    ppv_kind: Mapped[PpvKind] = mapped_column(CheckedText, default="component")
    simulated: Mapped[bool] = mapped_column(default=False)
    features: Mapped[JsonList] = mapped_column(default=list)
    """The inputs that the log's readings have, as a dataset lists them."""
    file_layouts: Mapped[JsonList] = mapped_column(default=list)
    """What callers have said about their files, with the headers of each. Newest first."""

    law_id: Mapped[str | None]
    """The USBM law of the log, which answers where the chosen model cannot."""
    law_confirmed: Mapped[bool] = mapped_column(default=False)
    """Whether a person has vouched for a law that lies far outside the published ones."""
    snapshot_id: Mapped[str | None]
    """The dataset that the law was fitted on."""
    profile: Mapped[JsonObject | None]
    """What else answers need to know of the log. It is worked out along with the law."""
    scorecard: Mapped[JsonObject | None]

    pinned: Mapped[bool] = mapped_column(default=False)
    """Whether a person made the present choice, so that retraining must leave it alone."""
    verdict: Mapped[JsonObject | None]
    """What the gate says of a pinned model: its objections, and the widening that it needs."""
    training: Mapped[JsonObject | None]
    """The settings with which the site retrains. None until it has been trained."""
    trained_position: Mapped[int] = mapped_column(default=0)
    """The `log_position` on which those settings were last trained."""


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
    automatic: Mapped[bool] = mapped_column(default=False)
    """Whether the site made it by itself and nobody has chosen it, so that it may be pruned."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    # The large columns come last, so that SQLite reads the others without walking past them.
    libraries: Mapped[JsonObject] = mapped_column(deferred=True)
    report: Mapped[JsonObject] = mapped_column(deferred=True)
    fitted: Mapped[str] = mapped_column(deferred=True)
    """The model's JSON, as text: it is served as stored, and damage shows when it is parsed."""
    held_out: Mapped[str | None] = mapped_column(deferred=True)
    """Left out for a site law, whose held-out predictions are quick to work out again."""

    @property
    def beats_usbm(self) -> bool:
        return self.error_ratio is not None and self.error_ratio <= 1


class ServingRow(Base):
    """A change of a site's chosen model."""

    __tablename__ = "servings"
    __table_args__ = (sa.Index(None, "site", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"))
    model_id: Mapped[str | None] = mapped_column(index=True)
    """With no foreign key, since the history outlives the versions that are pruned."""
    action: Mapped[Action] = mapped_column(CheckedText)
    key_id: Mapped[str | None]
    started_at: Mapped[datetime] = mapped_column(default=utc_now)
    ended_at: Mapped[datetime | None]
