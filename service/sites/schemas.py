"""Requests and replies about a site and its log."""

from datetime import date as Date
from datetime import datetime
from functools import partial
from operator import is_, not_
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from service.core.base import Notice, Record, Request
from service.core.blasting.units import M_PER_FT
from service.core.monitoring.scorecard import Scorecard
from service.db.datasets import PpvKind
from service.db.log import ReadingStatus
from service.db.registry import Action
from service.ingest.limits import MAX_LABEL_LENGTH, MAX_ROWS
from service.ingest.records import Measurement
from service.ingest.schemas import Part
from service.ingest.text import tidy
from service.predictions.schemas import ImperialField
from service.sites.values import Position


def _fits_in_a_path(name: str) -> str:
    if name != tidy(name) or "/" in name or not name.strip("."):
        raise ValueError("Use a name with no slash, control character or surplus space")
    return name


NewSiteName = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_fits_in_a_path)]
Reason = Annotated[str, Field(min_length=1, max_length=500, pattern=r"\S"), AfterValidator(tidy)]
Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_LENGTH, pattern=r"\w")]
ReadingId = Annotated[int, Field(ge=1, le=10**15)]
_Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
_IF_ANY = Field(exclude_if=not_)


class SiteSummary(Record):
    name: str
    model_id: str | None
    """The chosen model. Null if the site's USBM law answers everything."""
    created_at: datetime
    readings: int
    """How many readings of the log are used or censored."""
    held: int
    """How many wait to be confirmed."""
    scorecard: Scorecard | None
    """Null until a reading has arrived that the site could have forecast."""


class Site(SiteSummary):
    """A site, its log and what it serves."""

    pinned: bool
    """Whether the choice was made by hand. The site then does not retrain."""
    retrains: bool
    """Whether the site trains a new model by itself whenever its log changes."""
    fallback_model_id: str | None
    """The USBM law that is fitted on the log."""
    newest_dataset_id: str | None
    """The latest upload."""
    ppv_kind: PpvKind
    simulated: bool
    warnings: list[Notice]
    """What needs a person's attention."""


class Choice(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model_id": "MODEL_ID"}]})

    model_id: str | None
    """Any of the site's models. Null serves the USBM law of the log."""
    pinned: bool | None = None
    """Whether retraining must leave the choice alone. By default true, unless the law is chosen."""


class Serving(Record):
    """A period in which a site served one model."""

    model_id: str | None
    """Null for a period with no chosen model."""
    action: Action
    """How the period began."""
    key_id: str | None
    """The API key that began it. Null for a job, or with no keys in use."""
    started_at: datetime
    ended_at: datetime | None
    """Null for the present period."""


class StationPosition(Request):
    """Where a station stands, on the same flat grid as the site's blasts. All may be left out."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"x_m": 420, "y_m": -150}]})

    x_m: _Coordinate | None = None
    y_m: _Coordinate | None = None
    z_m: _Coordinate | None = None
    x_ft: _Coordinate | None = None
    y_ft: _Coordinate | None = None
    z_ft: _Coordinate | None = None

    def metric(self) -> Position:
        pairs = ((self.x_m, self.x_ft), (self.y_m, self.y_ft), (self.z_m, self.z_ft))
        x_m, y_m, z_m = (metres if feet is None else feet * M_PER_FT for metres, feet in pairs)
        return x_m, y_m, z_m

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for axis in "xyz":
            if None not in (getattr(self, f"{axis}_m"), getattr(self, f"{axis}_ft")):
                raise ValueError(f"Give {axis}_m or {axis}_ft, not both")
        x_m, y_m, z_m = self.metric()
        if None in (x_m, y_m) and (x_m, y_m, z_m) != (None, None, None):
            raise ValueError("A position needs both x and y")
        return self


class Station(Record):
    """A place where a seismograph stands."""

    name: str
    x_m: float | None
    y_m: float | None
    z_m: float | None


class LogCounts(Record):
    """What became of an upload's usable rows."""

    added: int
    unchanged: int
    """Those that the log had already."""
    held: int
    """Those that are kept out of every fit until they are confirmed."""
    corrected: Annotated[int, _IF_ANY] = 0
    """Those that the log had already, but with fewer details. Left out if there are none."""


class RejectedRow(Record):
    line: int
    reason: str


class Added(LogCounts):
    """What an upload did to the log."""

    rejected: int
    warnings: list[Notice]
    rejections: Annotated[list[RejectedRow], _IF_ANY] = Field(default=[])
    """The first 200 of the rejected rows. Left out if there are none."""
    file: Annotated[Part | None, Field(exclude_if=partial(is_, None))] = None
    """How a file was read."""


class Correction(Measurement):
    """One reading. What it leaves out is kept from the reading that it corrects."""

    ppv_kind: PpvKind | None = None
    """Whether PPV is the largest component or the vector sum. By default, as in the site's log."""
    reason: Reason | None = None
    """Kept in the reading's history."""


class CorrectionById(Correction):
    """One reading. What it leaves out is kept from the reading that it corrects."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ppv_mm_s": 4.7, "reason": "Misread"}]}
    )

    blast_id: Label | None = None
    station: Label | None = None


class Confirmation(Request):
    """What to do with held readings."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"reason": "Checked the printout"}]})

    reading_ids: Annotated[list[ReadingId], Field(max_length=MAX_ROWS, fail_fast=True)] | None = (
        None
    )
    """By default, all that are held."""
    decision: Literal["use", "keep_both", "withdraw"] = "use"
    """With `use`, a reading takes the place of the one that it contradicts. `keep_both` is for a
    blast id that was used twice. `withdraw` is for readings that are wrong."""
    reason: Reason | None = None


class Confirmed(Record):
    readings: int
    """How many held readings were settled."""


class ReadingForecast(Record):
    """What the site would have answered before the first reading of the blast arrived."""

    ppv_mm_s: float
    upper_mm_s: float
    """The 95% bound, with the widening that the site had then."""
    model_id: str
    airblast_db: ImperialField = None
    """Given, with its 95% bound, if the site had measured airblast by then."""
    airblast_upper_db: ImperialField = None


class Reading(Record):
    """One blast at one station, in metric units."""

    id: int
    """It stays the same through corrections."""
    status: ReadingStatus
    reason: str | None
    """Why it is held, or why it was last changed."""
    contradicts: int | None
    """For a held reading, the id of the one that it would replace."""
    blast_id: str | None
    station: str | None
    date: Date | None
    time: str | None = None
    """The time of day on the site's clock."""
    distance_m: float
    charge_kg: float
    ppv_mm_s: float
    """The reading or, if censored, the level that it lay beyond."""
    censoring: Literal["below", "above"] | None
    transverse_mm_s: float | None = None
    vertical_mm_s: float | None = None
    longitudinal_mm_s: float | None = None
    vector_sum_mm_s: float | None = None
    frequency_hz: float | None = None
    airblast_db: float | None = None
    instrument: str | None = None
    blast_x_m: float | None = None
    blast_y_m: float | None = None
    blast_z_m: float | None = None
    station_x_m: float | None = None
    station_y_m: float | None = None
    station_z_m: float | None = None
    features: dict[str, float]
    forecast: ReadingForecast | None
    """Null if the site had no readings before the blast."""
    logged_at: datetime
    """When the reading was last changed."""
    key_id: str | None
    """The API key that changed it."""
    dataset_id: str | None
    file_name: str | None
    line: int | None
    """With the two fields before it, where this version came from."""


class StoredReading(Reading):
    """The reading as it now stands."""

    warnings: Annotated[list[Notice], _IF_ANY] = Field(default=[])
    """Left out if there are none."""
