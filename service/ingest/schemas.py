"""What a caller may say about a file, and what reading it gives."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date as Date
from datetime import time as Time
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from service.core.base import Notice, Record, Request
from service.ingest.limits import MAX_COLUMNS, READING_RANGES
from service.ingest.units import System
from service.ingest.vocabulary import Use

Cell = str | float
Row = Sequence[Cell]
PpvKind = Literal["component", "vector"]
Skip = Literal["title", "note", "units", "repeated_header", "summary"]

_Name = Annotated[str, Field(max_length=300)]
_LOWEST_PPV, _HIGHEST_PPV = READING_RANGES["ppv_mm_s"]


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise ValueError("Name a text encoding, such as utf-8, windows-1250 or gbk") from None


class Hints(Request):
    """What the file itself may leave open."""

    units: System | None = None
    """For columns that give no unit: `metric` is m, kg and mm/s; `imperial` is ft, lb and in/s."""
    columns: dict[str, _Name | list[_Name] | None] = Field(default={}, max_length=MAX_COLUMNS)
    """JSON, from our name to the file's header, such as `{"charge_kg": "Q"}`."""
    sheet: _Name | None = None
    """The sheet to read, where several hold readings."""
    ppv_kind: PpvKind | None = None
    """Whether PPV is the largest component or the vector sum. Default: as its header says, or else
    `component`."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for numbers such as 1,250 that can be read both ways."""
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """For dates such as 03/04/2024 or 040324 that can be read in several ways."""
    encoding: Annotated[_Name, AfterValidator(_codec_name)] | None = None
    """Of a text file that is not in UTF-8, UTF-16 or Windows-1252, such as `windows-1250`."""
    trigger_mm_s: float | None = Field(None, ge=_LOWEST_PPV, le=_HIGHEST_PPV)
    """The seismographs' trigger level, for readings marked `NT` or the like."""


class Column(Record):
    """How one column was read."""

    header: str
    name: str | None
    """Our name for it. Null if its values were not kept."""
    use: Use
    """`design` and `ground` inputs are used by default, `other` ones when a job names them.
    `outcome` and `derived` columns are never inputs."""
    unit: str | None
    """The unit that it was read in."""
    factor: float
    """What its values were multiplied by."""


class Part(Record):
    """How one upload was read."""

    file_name: str | None = None
    """Null for records sent as JSON."""
    encoding: str | None = None
    """The encoding that a text file was read in."""
    sheet: str | None
    header_line: int | None
    columns: list[Column]
    skipped_lines: dict[Skip, list[int]]
    """Lines that are not blank and are not readings."""


@dataclass(frozen=True, slots=True)
class Sheet:
    """The rows of a file that are not blank, with the line on which each starts."""

    lines: list[int]
    rows: list[list[Cell]]
    name: str | None = None
    separator: str | None = None
    ends_mid_line: bool = False
    encoding: str | None = None


COMPONENTS = ("transverse_mm_s", "vertical_mm_s", "longitudinal_mm_s")


class Details(TypedDict, total=False):
    """The further columns of a reading. Only those that an upload has are present."""

    time: list[Time | None]
    """The time of day on the site's clock."""
    instrument: list[str | None]
    transverse_mm_s: list[float | None]
    vertical_mm_s: list[float | None]
    longitudinal_mm_s: list[float | None]
    vector_sum_mm_s: list[float | None]
    frequency_hz: list[float | None]
    airblast_db: list[float | None]
    blast_x_m: list[float | None]
    blast_y_m: list[float | None]
    blast_z_m: list[float | None]
    station_x_m: list[float | None]
    station_y_m: list[float | None]
    station_z_m: list[float | None]


@dataclass(frozen=True, slots=True)
class Entries:
    """Rows as columns, in metric units. One with a `reason` is rejected.

    A row with no reason may still lack what its site can supply: a distance or a charge, from
    positions or a stored blast, or the level of a censored reading.
    """

    part: list[int] = field(default_factory=list)
    line: list[int] = field(default_factory=list)
    reason: list[str | None] = field(default_factory=list)
    blast_id: list[str | None] = field(default_factory=list)
    station: list[str | None] = field(default_factory=list)
    date: list[Date | None] = field(default_factory=list)
    distance_m: list[float | None] = field(default_factory=list)
    charge_kg: list[float | None] = field(default_factory=list)
    ppv_mm_s: list[float | None] = field(default_factory=list)
    censoring: list[int] = field(default_factory=list)
    features: dict[str, list[float | None]] = field(default_factory=dict)
    details: Details = field(default_factory=Details)


@dataclass(frozen=True, slots=True)
class Intake:
    part: Part
    entries: Entries
    warnings: list[Notice]
    ppv_kind: PpvKind | None
    """None where neither the caller nor the header says."""


class ListedHole(NamedTuple):
    """A charged hole, or one deck of it, at its collar."""

    line: int
    id: str | None
    x_m: float
    y_m: float
    z_m: float | None
    charge_kg: float
    time_ms: float


@dataclass(frozen=True, slots=True)
class HoleList:
    holes: list[ListedHole]
    part: Part
    warnings: list[Notice]


@dataclass(frozen=True, slots=True)
class Outline:
    """What a file holds, for someone who has been asked a question about it."""

    sheets: list[str]
    headers: list[str]
    """As `columns` takes them."""
    rows: list[list[str]]
    """The first few."""
