"""A site's log: its stations, its blast plans and its readings."""

from datetime import date as Date
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, CheckedText, JsonList, JsonObject, utc_now

ReadingStatus = Literal["used", "censored", "held", "withdrawn"]
FITTED: tuple[ReadingStatus, ...] = ("used", "censored")


class StationRow(Base):
    __tablename__ = "stations"

    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """The folded name."""
    name: Mapped[str]
    """As it was first written."""
    x_m: Mapped[float | None]
    y_m: Mapped[float | None]
    z_m: Mapped[float | None]


class BlastRow(Base):
    """One version of a blast's plan. A blast with no plan is known only through its readings."""

    __tablename__ = "blasts"
    __table_args__ = (sa.Index(None, "site", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"))
    key: Mapped[str]
    """The folded blast id."""
    blast_id: Mapped[str]
    key_id: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    replaced_at: Mapped[datetime | None]
    summary: Mapped[JsonObject]
    delays: Mapped[JsonObject]
    features: Mapped[JsonObject]
    holes: Mapped[JsonList]


class ReadingRow(Base):
    """One entry in the log: a reading as it stood from then on.

    An entry's values never change. A correction, a confirmation or a withdrawal is a later entry,
    so the log as it was at any position can be read back.
    """

    __tablename__ = "readings"
    __table_args__ = (
        sa.Index(None, "site", "reading"),
        sa.Index(None, "site", "blast_key"),
        sa.Index(None, "site", "distance_m", "charge_kg"),
        sa.Index(None, "site", "order_time", "reading"),
    )

    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"), primary_key=True)
    entry: Mapped[int] = mapped_column(primary_key=True)
    """Counts from 1 at each site. It is given under the site's lock, so commits keep its order."""
    reading: Mapped[int]
    """The reading's id, which is the number of its first entry."""
    replaced_by: Mapped[int | None]
    """The entry that took this one's place. None while it is current."""
    status: Mapped[ReadingStatus] = mapped_column(CheckedText)
    reason: Mapped[str | None]
    contradicts: Mapped[int | None]
    """For a held reading, the reading that it would replace."""
    sent_again: Mapped[bool]
    """Whether another upload has had it too, so that it outlives the dataset that brought it."""
    retired: Mapped[bool]
    """Whether it went with a deleted dataset or a replaced log. Sending it again then adds it."""
    order_time: Mapped[datetime] = mapped_column(sa.DateTime)
    """Its place in time: its date and time or, if undated, those of the readings before it."""

    logged_at: Mapped[datetime]
    key_id: Mapped[str | None]
    dataset_id: Mapped[str | None]
    file_name: Mapped[str | None]
    line: Mapped[int | None]

    blast_key: Mapped[str | None]
    blast_id: Mapped[str | None]
    station: Mapped[str | None]
    date: Mapped[Date | None]
    distance_m: Mapped[float]
    charge_kg: Mapped[float]
    ppv_mm_s: Mapped[float]
    censoring: Mapped[int]
    features: Mapped[JsonObject | None]
    details: Mapped[JsonObject | None]
    """Time of day, instrument, components, frequency, airblast and positions, where known."""

    forecast_model_id: Mapped[str | None]
    forecast_mm_s: Mapped[float | None]
    forecast_upper_mm_s: Mapped[float | None]
    forecast_widening: Mapped[float | None]
    """What the site would have answered before the blast, and the widening within that bound."""
    forecast_airblast_db: Mapped[float | None]
    forecast_airblast_upper_db: Mapped[float | None]
    forecast_airblast_widening: Mapped[float | None]
