"""What is known of one reading, wherever it is kept, and readings as arrays for fitting."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date as Date
from datetime import datetime, time
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.readings import ABOVE, BELOW, EXACT, NO_STATION, POSITION_FIELDS, Inputs, Readings
from service.ingest.schemas import Entries

Position = tuple[float | None, float | None, float | None]

CENSORING_NAMES = {BELOW: "below", ABOVE: "above"}
LONG_AGO = datetime(1900, 1, 1)
_VELOCITIES = {"transverse_mm_s", "vertical_mm_s", "longitudinal_mm_s", "vector_sum_mm_s"}
_NOTHING: Mapping[str, Any] = {}


class ReadingValues(NamedTuple):
    """One blast at one station, in metric units. Only a rejected row lacks one of its numbers."""

    blast_id: str | None
    station: str | None
    date: Date | None
    distance_m: float | None
    charge_kg: float | None
    ppv_mm_s: float | None
    censoring: int
    features: Mapping[str, float] = _NOTHING
    details: Mapping[str, Any] = _NOTHING
    """Those of `ingest.schemas.Details` that are known, with the time of day as ISO text."""


class Row(NamedTuple):
    """A row of an upload. One with a `reason` is rejected."""

    line: int
    reason: str | None
    values: ReadingValues


def row_status(values: ReadingValues) -> Literal["used", "censored"]:
    return "used" if values.censoring == EXACT else "censored"


def rows_of(entries: Entries) -> list[Row]:
    details: dict[str, Any] = dict(entries.details)
    if "time" in details:
        details["time"] = [None if at is None else at.isoformat() for at in details["time"]]
    plain = (getattr(entries, name) for name in ReadingValues._fields[:-2])
    values = map(ReadingValues, *plain, _by_row(entries.features), _by_row(details))
    return list(map(Row, entries.line, entries.reason, values))


def _by_row(columns: Mapping[str, Sequence[Any]]) -> Iterable[Mapping[str, Any]]:
    if not columns:
        return repeat(_NOTHING)
    return (known(columns, cells) for cells in zip(*columns.values(), strict=True))


def known(names: Iterable[str], cells: Iterable[Any]) -> dict[str, Any]:
    """The cells that are not empty, by name. Names beyond the last cell are empty."""
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell is not None}


def merged(old: ReadingValues, new: ReadingValues) -> ReadingValues:
    """The new values, and the old ones wherever the new are silent."""
    kept = old.details
    if new.ppv_mm_s != old.ppv_mm_s:
        kept = {name: value for name, value in kept.items() if name not in _VELOCITIES}
    return ReadingValues(
        new.blast_id or old.blast_id,
        new.station or old.station,
        new.date or old.date,
        new.distance_m or old.distance_m,
        new.charge_kg or old.charge_kg,
        new.ppv_mm_s,
        new.censoring,
        {**old.features, **new.features},
        {**kept, **new.details},
    )


def order_times(values: Iterable[ReadingValues], latest: datetime = LONG_AGO) -> list[datetime]:
    """Each reading's place in time. An undated one comes after all that were sent before it."""
    times, now = [], datetime.now()
    for each in values:
        at = latest
        if each.date:
            of_day = time.fromisoformat(each.details.get("time", "00:00"))
            at = max(datetime.combine(each.date, of_day, None), LONG_AGO)
            # A mistyped year must not carry every later reading into the future.
            latest = max(latest, min(at, now))
        times.append(at)
    return times


def as_readings(
    values: Sequence[ReadingValues],
    blast: Ints,
    features: Iterable[str] = (),
    stations: Mapping[str, Position] = _NOTHING,
) -> Readings:
    """`stations` gives the positions of the stations whose readings state none."""

    def column(name: str, dtype: type = np.float64) -> Any:
        field = ReadingValues._fields.index(name)
        return np.array([each[field] for each in values], dtype=dtype)

    inputs = Inputs(
        column("distance_m"),
        column("charge_kg"),
        np.array([each.station or NO_STATION for each in values], dtype=object),
        {name: np.array([each.features.get(name) for each in values], float) for name in features},
        positions_of(values, stations),
    )
    return Readings(inputs, column("ppv_mm_s"), column("censoring", np.intp), blast)


def detail(values: Sequence[ReadingValues], name: str) -> Floats:
    """One of the numeric details, with NaN where it is not known."""
    return np.array([each.details.get(name) for each in values], dtype=np.float64)


def positions_of(
    values: Sequence[ReadingValues], stations: Mapping[str, Position]
) -> Floats | None:
    if not stations and not any(each.details for each in values):
        return None
    positions = np.column_stack([detail(values, name) for name in POSITION_FIELDS])
    unplaced = np.flatnonzero(np.isnan(positions[:, 3])).tolist() if stations else []
    if unplaced:
        nowhere = (None, None, None)
        fixed = [stations.get(values[row].station or NO_STATION, nowhere) for row in unplaced]
        positions[unplaced, 3:] = np.array(fixed, dtype=np.float64)
    return None if np.isnan(positions).all() else positions
