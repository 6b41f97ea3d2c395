"""Datasets, their blast records, and the files that they came from. None is ever changed."""

from datetime import date as Date
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from service.db.base import Base, CheckedText, JsonList, JsonObject, new_id, utc_now

PpvKind = Literal["component", "vector"]
RowStatus = Literal["used", "censored", "rejected"]
DatasetKind = Literal["upload", "snapshot"]
Flag = Literal["swapped", "outlier", "duplicate"]


class DatasetRow(Base):
    """A fixed set of readings: an upload, or the site's log at one moment.

    It stores only what it adds. A snapshot has no records, and a child has only its new records,
    part, exclusions and upload warnings; `service.datasets.lineage` puts the whole together.
    """

    __tablename__ = "datasets"
    __table_args__ = (sa.Index(None, "site", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    site: Mapped[str] = mapped_column(sa.ForeignKey("sites.name"))
    parent_id: Mapped[str | None] = mapped_column(sa.ForeignKey("datasets.id"), index=True)
    ppv_kind: Mapped[PpvKind] = mapped_column(CheckedText)
    simulated: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    rows: Mapped[JsonObject]
    """How many were received, used, censored, rejected and excluded."""
    blasts: Mapped[int]
    usbm: Mapped[JsonObject | None]
    """The site law's model id and constants. None where the records fix no law."""
    features: Mapped[JsonList]
    """The inputs besides distance and charge, each with the headers that it also goes by."""
    parts: Mapped[JsonList]
    """How each upload was read: the first, and one for each addition of records."""
    exclusions: Mapped[JsonList]
    rejected: Mapped[JsonList]
    suspects: Mapped[JsonList]
    """The first of the rejected records, and the lines of all that are flagged."""
    warnings: Mapped[JsonList]
    upload_warnings: Mapped[JsonList]
    """Those of the warnings that came from reading the uploads. A child inherits them."""
    kind: Mapped[DatasetKind] = mapped_column(CheckedText, default="upload")
    format: Mapped[int] = mapped_column(default=2)
    """In format 1 a child holds a copy of all that its parent does, and the readings are fitted
    in the order of their lines. In format 2 they are fitted in order of time."""
    log_position: Mapped[int | None]
    """The site's `log_position` once the log held these readings. None if they never joined it."""
    log: Mapped[JsonObject | None]
    """How many of an upload's readings were added to the log, were there already, or are held."""


class RecordRow(Base):
    """One row of an upload. A rejected one keeps whatever could be read of it."""

    __tablename__ = "records"
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[str] = mapped_column(
        sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    part: Mapped[int]
    line: Mapped[int]
    status: Mapped[RowStatus] = mapped_column(CheckedText)
    reason: Mapped[str | None]
    blast: Mapped[int | None]
    """Records of one blast share this number, whether its id was given or inferred."""
    blast_id: Mapped[str | None]
    station: Mapped[str | None]
    date: Mapped[Date | None]
    distance_m: Mapped[float | None]
    charge_kg: Mapped[float | None]
    ppv_mm_s: Mapped[float | None]
    censoring: Mapped[int]
    features: Mapped[JsonList]
    """Values in the order of the dataset's `features`, null where missing."""
    details: Mapped[JsonObject | None]


class FileRow(Base):
    """An upload as it was sent, kept with the dataset that first held its records."""

    __tablename__ = "files"

    dataset_id: Mapped[str] = mapped_column(
        sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    content: Mapped[bytes] = mapped_column(sa.LargeBinary)
