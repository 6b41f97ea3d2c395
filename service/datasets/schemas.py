"""Requests and replies about datasets."""

from datetime import date as Date
from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from service.core.base import Notice, Record, Request
from service.db.datasets import DatasetKind, Flag, PpvKind, RowStatus
from service.ingest.limits import MAX_ROWS
from service.ingest.schemas import Part
from service.ingest.uploads import MoreFile, MoreRecords
from service.sites.schemas import LogCounts, NewSiteName


class NewRecords(MoreRecords):
    """The records of a new dataset."""

    site: NewSiteName
    """A site exists from its first reading."""


class NewFile(MoreFile):
    """The form fields beside the file of a new dataset."""

    site: NewSiteName
    """A site exists from its first reading."""


class ExclusionRequest(Request):
    """Rows to leave out of a new dataset: those on `lines` and those with any of `flags`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"lines": [3], "reason": "The geophone was loose"}]}
    )

    reason: str = Field(min_length=1, max_length=500, pattern=r"\S")
    """Kept with the new dataset and shown in reports."""
    lines: list[int] = Field(default=[], max_length=MAX_ROWS, fail_fast=True)
    """Lines of the file, or positions from 1 among records sent as JSON."""
    part: int | None = None
    """Which upload the lines belong to, from 1. Needed once records have been added."""
    flags: list[Flag] = Field(default=[], max_length=10)

    @model_validator(mode="after")
    def _names_rows(self) -> Self:
        if not (self.lines or self.flags):
            raise ValueError("Give `lines` or `flags`")
        return self


class RowCounts(Record):
    """Used, censored and rejected add up to received."""

    received: int
    used: int
    censored: int
    """Known only to lie below the trigger level or above the range. They count in the fits."""
    rejected: int
    excluded: int
    """Those of the rejected that were left out on request."""


class SiteLaw(Record):
    """The USBM law PPV = k·(D/√W)^-b, in mm/s, m and kg."""

    model_id: str | None
    """Null in a dry run."""
    k: float
    b: float
    r2_log: float | None
    """R² of the line on logarithmic axes."""


class Feature(Record):
    """An input besides distance and charge."""

    name: str
    use: Literal["design", "ground", "other"]
    """A job uses `design` and `ground` inputs by default, and `other` ones if it names them."""
    headers: dict[str, float]
    """The files' headers for it, each with the factor from its unit to ours."""


class Lines(Record):
    part: int
    """Which upload: 1 for the first, 2 for the first addition, and so on."""
    lines: list[int]


class Exclusion(Lines):
    """Rows that were left out on request."""

    reason: str


class Suspects(Lines):
    """Rows that look wrong and were kept. At most 1,000 lines are listed."""

    flag: Flag


class Rejection(Record):
    part: int
    line: int
    reason: str


class BlastRecord(Record):
    """One row of an upload, in metric units."""

    part: int
    line: int
    status: RowStatus
    reason: str | None
    """Why it was rejected."""
    flag: Flag | None
    """The gravest of its `flags`."""
    flags: list[Flag]
    blast: int | None
    """Shared by the records of one blast, whether its id was given or inferred."""
    blast_id: str | None
    station: str | None
    date: Date | None
    distance_m: float | None
    charge_kg: float | None
    ppv_mm_s: float | None
    """The reading or, if censored, the level that it lay beyond."""
    censoring: Literal["below", "above"] | None
    features: dict[str, float | None]
    details: dict[str, float | str]
    """Time of day, instrument, components, frequency, airblast and positions, where known."""


class _Totals(Record):
    site: str
    rows: RowCounts
    blasts: int
    usbm: SiteLaw | None
    """Null if the records cannot fix a law; a warning then says why."""
    ppv_kind: PpvKind


class _Account(Record):
    columns: dict[str, str | list[str]]
    """From our name to the header in the latest upload."""
    warnings: list[Notice]
    features: list[Feature]
    rejected: list[Rejection]
    """The first 200. The dataset's records hold them all."""
    suspects: list[Suspects]
    exclusions: list[Exclusion]
    parts: list[Part]


class DatasetSummary(_Totals):
    id: str
    kind: DatasetKind
    """An `upload`, or a `snapshot` of the site's log."""
    log: LogCounts | None
    """What the upload did to the site's log. Null if it added nothing to it on purpose."""
    parent_id: str | None
    """The dataset that this one was made from, by adding or excluding records."""
    simulated: bool
    """True for the demo site's records, which no seismograph measured."""
    created_at: datetime


class Dataset(_Account, DatasetSummary):
    """Blast records that never change, with an account of how they were read."""


class DryRun(_Account, _Totals):
    """How an upload would be read. Nothing was stored."""

    records: list[BlastRecord]
    """The first 20 of the upload."""
