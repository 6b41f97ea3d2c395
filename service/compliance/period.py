"""The part of a site's log that a compliance report is about."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from datetime import date as Date
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.base import Notice
from service.core.readings import number_labels
from service.db.log import FITTED, BlastRow, ReadingRow
from service.db.registry import SiteRow
from service.registry.features import design_features
from service.sites.blast_groups import group_blasts
from service.sites.log import CURRENT, Entry, find_entries
from service.sites.matching import name_key
from service.sites.values import LONG_AGO, ReadingValues

Condition = sa.ColumnElement[bool]

STANDS = ReadingRow.status.in_(FITTED)
# A site's clock may run this far ahead of the log's.
_TIME_ZONES = timedelta(hours=14)
_MEASURED_DETAILS = ("frequency_hz", "airblast_db", "vector_sum_mm_s")


class Logged(NamedTuple):
    """A reading as it stands now."""

    entry: Entry
    blast: int
    date: Date | None
    """Its own or, failing that, its blast's."""
    is_inside: bool
    """False for an undated reading, which may or may not belong to the period."""
    earlier: Sequence[ReadingValues]
    """Its versions that measured otherwise, oldest first."""

    @property
    def is_counted(self) -> bool:
        return self.is_inside and self.entry.status in FITTED


@dataclass(frozen=True, slots=True)
class Period:
    first: Date | None = None
    last: Date | None = None

    def holds(self, date: Date | None) -> bool:
        if date is None:
            return not (self.first or self.last)
        return (self.first or date) <= date <= (self.last or date)

    def condition(self) -> Condition:
        """A reading with no date may belong to it, unless it was logged before it began."""
        dated = ReadingRow.date.between(self.first or Date.min, self.last or Date.max)
        start = datetime.combine(max(self.first or Date.min, LONG_AGO.date()), time(), UTC)
        return dated | (ReadingRow.date.is_(None) & (ReadingRow.logged_at >= start - _TIME_ZONES))


class Excerpt(NamedTuple):
    readings: list[Logged]
    """In order of time."""
    blasts: int
    """How many are known to have been fired."""
    notices: list[Notice]


def load_excerpt(session: Session, site: SiteRow, period: Period, *chosen: Condition) -> Excerpt:
    blast_dates = _dates_of_blasts(session, site.name)
    current = CURRENT, period.condition(), *chosen
    found = find_entries(session, site.name, *current)
    found.sort(key=lambda entry: (entry.order_time, entry.reading))
    entries, dates = [], []
    for entry in found:
        date = entry.values.date or blast_dates.get(name_key(entry.values.blast_id))
        if date is None or period.holds(date):
            entries.append(entry)
            dates.append(date)
    if not entries:
        return Excerpt([], 0, [])

    blasts, notices = _number_blasts(site, entries)
    ids = sa.select(ReadingRow.reading).where(ReadingRow.site == site.name, *current)
    versions = _earlier_versions(session, site.name, ids)
    readings = [
        Logged(entry, blast, date, period.holds(date), _corrected(entry, versions))
        for entry, blast, date in zip(entries, blasts, dates, strict=True)
    ]
    # Withdrawing a reading does not undo its blast, but a log that was replaced is no witness.
    retired = set(session.scalars(ids.where(ReadingRow.retired)))
    fired = {at.blast for at in readings if at.is_inside and at.entry.reading not in retired}
    return Excerpt(readings, len(fired), notices)


def latest(site: str, count: int, *conditions: Condition) -> Condition:
    """The most recent of the readings that meet these conditions."""
    entries = sa.select(ReadingRow.entry).where(ReadingRow.site == site, CURRENT, *conditions)
    newest_first = entries.order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc())
    return ReadingRow.entry.in_(newest_first.limit(count))


def unread_plans(session: Session, site: str, period: Period) -> list[str]:
    """The plans that were stored in the period and have no reading. They may have been fired."""
    is_read = sa.exists().where(ReadingRow.site == site, ReadingRow.blast_key == BlastRow.key)
    plans = sa.select(BlastRow.blast_id, BlastRow.created_at).filter_by(site=site, replaced_at=None)
    unread = session.execute(plans.where(~is_read).order_by(BlastRow.id))
    return [blast_id for blast_id, stored_at in unread if period.holds(stored_at.date())]


def _dates_of_blasts(session: Session, site: str) -> dict[str | None, Date | None]:
    """Of the blasts that have a reading with no date, if their others agree on one."""
    mine = ReadingRow.site == site, CURRENT, ~ReadingRow.retired
    undated = sa.select(ReadingRow.blast_key).where(*mine, ReadingRow.date.is_(None))
    first, last = sa.func.min(ReadingRow.date), sa.func.max(ReadingRow.date)
    dates = sa.select(ReadingRow.blast_key, first).where(*mine, ReadingRow.blast_key.in_(undated))
    return dict(session.execute(dates.group_by(ReadingRow.blast_key).having(first == last)).all())


def _number_blasts(site: SiteRow, entries: Sequence[Entry]) -> tuple[list[int], list[Notice]]:
    """As for validation, but a station's further reading with no blast id is a further blast."""
    values = [entry.values for entry in entries]
    groups, inferred = group_blasts(values, design_features(site.features))
    if not inferred:
        return groups.tolist(), []
    seen: Counter[Hashable] = Counter()
    labels = []
    for entry, group in zip(entries, groups.tolist(), strict=True):
        blast_id, station = entry.values[:2]
        is_further = station is not None and entry.status in FITTED
        labels.append((group, seen[group, station] if is_further and not blast_id else 0))
        seen[group, station] += is_further
    message = (
        f"{sum(each.blast_id is None for each in values):,} reading(s) have no blast id, so their "
        "blasts were told apart by date, charge and station. The counts of blasts may be off."
    )
    return number_labels(labels).tolist(), [Notice(code="blasts_inferred", message=message)]


def _earlier_versions(
    session: Session, site: str, ids: sa.Select[int]
) -> dict[int, list[ReadingValues]]:
    versions = defaultdict(list)
    for entry in find_entries(session, site, ~CURRENT, STANDS, ReadingRow.reading.in_(ids)):
        versions[entry.reading].append(entry.values)
    return versions


def _corrected(entry: Entry, versions: dict[int, list[ReadingValues]]) -> Sequence[ReadingValues]:
    """A version that only lacked a detail was completed, and not corrected."""
    if entry.reading not in versions:
        return ()
    now = entry.values

    def differs(old: ReadingValues) -> bool:
        details = (name for name in _MEASURED_DETAILS if name in old.details)
        changed = any(old.details[name] != now.details.get(name) for name in details)
        return changed or old[3:7] != now[3:7]

    return list(filter(differs, versions[entry.reading]))
