"""Read a site's log, and append entries to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json
from sqlalchemy.orm import Session

from service.core.readings import Readings
from service.db.base import JsonList, utc_now
from service.db.bulk import insert_rows, json_text
from service.db.log import FITTED, ReadingRow, ReadingStatus
from service.db.registry import SiteRow
from service.registry.features import design_features
from service.sites.blast_groups import group_blasts
from service.sites.matching import name_key, rounded
from service.sites.stations import station_positions
from service.sites.values import LONG_AGO, ReadingValues, as_readings

CURRENT = ReadingRow.replaced_by.is_(None)
# Up to this many rows are looked up one by one. For more, reading the whole log is quicker.
_MOST_LOOKED_UP = 500


class StoredForecast(NamedTuple):
    model_id: str | None = None
    ppv_mm_s: float | None = None
    upper_mm_s: float | None = None
    widening: float | None = None
    airblast_db: float | None = None
    airblast_upper_db: float | None = None
    airblast_widening: float | None = None


@dataclass(slots=True)
class Entry:
    """An entry of the log, stored or about to be."""

    values: ReadingValues
    status: ReadingStatus
    order_time: datetime
    line: int | None = None
    reason: str | None = None
    contradicts: int | None = None
    forecast: StoredForecast | None = None
    """None until it has been worked out."""
    reading: int = 0
    number: int = 0
    replaced_by: int | None = None
    replaces: tuple["Entry", ...] = ()
    """The current entries that a new one ends. It continues the reading of the first."""

    def followed_by(self, status: ReadingStatus, reason: str | None) -> "Entry":
        """The same values with another status."""
        return Entry(
            self.values,
            status,
            self.order_time,
            reason=reason,
            forecast=self.forecast,
            replaces=(self,),
        )


@dataclass(frozen=True, slots=True)
class Source:
    """Who sent some entries, and in what."""

    key_id: str | None
    dataset_id: str | None = None
    file_name: str | None = None


# Pydantic reads JSON several times faster than the columns' own type would.
_VALUES = [
    sa.cast(column, sa.Text) if column.key in ("features", "details") else column
    for column in (getattr(ReadingRow, name) for name in ReadingValues._fields)
]
_FORECAST = [f"forecast_{name}" for name in ("model_id", "mm_s", *StoredForecast._fields[2:])]
_STATE = ["status", "order_time", "line", "reason", "contradicts"]


def _values(*cells: Any) -> ReadingValues:
    *plain, features, details = cells
    return ReadingValues._make(
        (*plain, from_json(features) if features else {}, from_json(details) if details else {})
    )


def find_entries(session: Session, site: str, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
    """In the order in which they were logged."""
    names = [*_STATE, *_FORECAST, "reading", "entry", "replaced_by"]
    selected = sa.select(*_VALUES, *(getattr(ReadingRow, name) for name in names))
    rows = session.connection().execute(selected.where(ReadingRow.site == site, *conditions))
    entries = [
        Entry(_values(*row[:9]), *row[9:14], StoredForecast(*row[14:21]), *row[21:])  # type: ignore[call-arg]
        for row in rows
    ]
    return sorted(entries, key=lambda entry: entry.number)


def related_entries(session: Session, site: str, values: Sequence[ReadingValues]) -> list[Entry]:
    """Every entry, past or current, that these rows might repeat or contradict."""
    active = ~ReadingRow.retired
    if len(values) > _MOST_LOOKED_UP:
        return find_entries(session, site, active)
    same_blast = ReadingRow.blast_key.in_({name_key(each.blast_id) for each in values} - {None})
    same_distance = ReadingRow.distance_m.in_({rounded(each.distance_m) for each in values})
    same_charge = ReadingRow.charge_kg.in_({rounded(each.charge_kg) for each in values})
    # Two queries, since SQLite uses no index for their union.
    found = find_entries(session, site, active, same_blast)
    found += find_entries(session, site, active, same_distance, same_charge)
    return [entry for _, entry in sorted({entry.number: entry for entry in found}.items())]


def fitted_at(position: int) -> sa.ColumnElement[bool]:
    """The entries that were used or censored when the log stood at this position."""
    standing = CURRENT | (ReadingRow.replaced_by > position)
    return sa.and_(ReadingRow.entry <= position, standing, ReadingRow.status.in_(FITTED))


def load_values(
    session: Session, site: str, position: int, latest: int | None = None
) -> list[ReadingValues]:
    """The log as it stood at a position, or so many of its latest readings, in order of time."""
    selected = sa.select(*_VALUES).where(ReadingRow.site == site, fitted_at(position))
    ordered = selected.order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc()).limit(
        latest
    )
    return [_values(*row) for row in session.connection().execute(ordered)][::-1]


def load_by_id(
    session: Session, site: str, position: int, after: int, limit: int | None
) -> list[tuple[int, ReadingValues]]:
    """The same, from one reading's id on and with each id."""
    selected = sa.select(ReadingRow.reading, *_VALUES).where(
        ReadingRow.site == site, fitted_at(position)
    )
    chosen = selected.where(ReadingRow.reading > after).order_by(ReadingRow.reading).limit(limit)
    return [(row[0], _values(*row[1:])) for row in session.connection().execute(chosen)]


def readings_of(
    session: Session, site: str, values: Sequence[ReadingValues], features: JsonList
) -> Readings:
    blasts, _ = group_blasts(values, design_features(features))
    names = [feature["name"] for feature in features]
    return as_readings(values, blasts, names, station_positions(session, site))


def load_log(session: Session, site: SiteRow) -> Readings:
    values = load_values(session, site.name, site.log_position)
    return readings_of(session, site.name, values, site.features)


def latest_time(session: Session, site: str) -> datetime:
    latest = sa.select(sa.func.max(ReadingRow.order_time)).filter_by(site=site)
    return session.scalar(latest.where(ReadingRow.order_time <= datetime.now())) or LONG_AGO


def append(session: Session, site: SiteRow, entries: Sequence[Entry], source: Source) -> None:
    """Call with the site locked."""
    for number, entry in enumerate(entries, site.last_entry + 1):
        entry.number = number
        entry.reading = entry.replaces[0].reading if entry.replaces else number
    site.last_entry += len(entries)
    ended = [old for entry in entries for old in entry.replaces]
    if any(entry.status in FITTED for entry in (*entries, *ended)):
        site.log_position = site.last_entry
    site.readings += _count(entries, FITTED) - _count(ended, FITTED)
    site.held += _count(entries, ["held"]) - _count(ended, ["held"])
    replaced = [
        {"site": site.name, "entry": old.number, "replaced_by": entry.number}
        for entry in entries
        for old in entry.replaces
    ]
    if replaced:
        session.execute(sa.update(ReadingRow), replaced)
    shared = (site.name, _as_text(utc_now()), source.key_id, source.dataset_id, source.file_name)
    insert_rows(session, ReadingRow, _INSERTED, (shared + _cells(entry) for entry in entries))


def _count(entries: Iterable[Entry], statuses: Sequence[ReadingStatus]) -> int:
    return sum(entry.status in statuses for entry in entries)


_INSERTED = [
    *("site", "logged_at", "key_id", "dataset_id", "file_name"),
    *("entry", "reading", "sent_again", "retired", "blast_key"),
    *_STATE,
    *ReadingValues._fields,
    *_FORECAST,
]


def _cells(entry: Entry) -> tuple[Any, ...]:
    blast_id, station, date, distance_m, charge_kg, ppv, censoring, features, details = entry.values
    return (
        *(entry.number, entry.reading, False, False, name_key(blast_id)),
        *(entry.status, _as_text(entry.order_time), entry.line, entry.reason, entry.contradicts),
        *(blast_id, station, date and date.isoformat()),
        *(rounded(distance_m), rounded(charge_kg), ppv, censoring),
        json_text(features) if features else None,
        json_text(details) if details else None,
        *(entry.forecast or StoredForecast()),
    )


def _as_text(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "microseconds")


def mark(session: Session, site: str, entries: Iterable[Entry], **flags: bool) -> None:
    """Set `sent_again` or `retired` on every entry of these entries' readings."""
    readings = sorted({entry.reading for entry in entries})
    for start in range(0, len(readings), 5000):
        chosen = ReadingRow.reading.in_(readings[start : start + 5000])
        unset = sa.or_(*(getattr(ReadingRow, name) != value for name, value in flags.items()))
        update = sa.update(ReadingRow).where(ReadingRow.site == site, chosen, unset).values(flags)
        session.execute(update, execution_options={"synchronize_session": False})
