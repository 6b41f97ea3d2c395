"""A site's log in brief, quick enough for a page however long the log is."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.arrays import Floats
from service.core.readings import Readings
from service.db.log import FITTED, ReadingRow
from service.db.registry import SiteRow
from service.sites.log import CURRENT, find_entries, readings_of

_IN_USE = CURRENT & ReadingRow.status.in_(FITTED)


@dataclass(frozen=True, slots=True)
class LatestLog:
    readings: Readings
    """In order of time."""
    upper_mm_s: Floats
    """The bound that was forecast for each, or NaN."""


@dataclass(frozen=True, slots=True)
class StationSummary:
    name: str
    readings: int
    highest_mm_s: float


def latest_log(session: Session, site: SiteRow, most: int) -> LatestLog:
    latest = sa.select(ReadingRow.entry).filter_by(site=site.name).where(_IN_USE).limit(most)
    latest = latest.order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc())
    entries = find_entries(session, site.name, ReadingRow.entry.in_(latest))
    entries.sort(key=lambda entry: (entry.order_time, entry.reading))
    readings = readings_of(session, site.name, [entry.values for entry in entries], site.features)
    bounds = [entry.forecast and entry.forecast.upper_mm_s for entry in entries]
    return LatestLog(readings, np.array(bounds, dtype=np.float64))


def summarise_stations(session: Session, site: str) -> list[StationSummary]:
    """The station with the highest reading comes first."""
    highest = sa.func.max(ReadingRow.ppv_mm_s)
    rows = sa.select(ReadingRow.station, sa.func.count(), highest).filter_by(site=site)
    grouped = rows.where(_IN_USE).group_by(ReadingRow.station).order_by(highest.desc())
    return [
        StationSummary(name, count, ppv) for name, count, ppv in session.execute(grouped) if name
    ]
