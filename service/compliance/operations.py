"""A site's compliance over a period, its recent exceedances, and one blast's measurements."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date as Date
from datetime import datetime, time, timedelta
from typing import NamedTuple

from sqlalchemy.orm import Session

from service.compliance.findings import Findings
from service.compliance.period import STANDS, Logged, Period, latest, load_excerpt, unread_plans
from service.compliance.receptors import (
    Watched,
    add_twins,
    are_imperial,
    show_reading,
    watched_receptors,
)
from service.compliance.schemas import Compliance, JudgedReading
from service.compliance.summary import count_readings, sum_up
from service.compliance.verdicts import worst
from service.core.base import Notice
from service.core.blasting.quantities import QuantityName
from service.core.errors import Refusal
from service.db.base import utc_now
from service.db.log import ReadingRow
from service.db.registry import SiteRow
from service.ingest.text import quote
from service.ingest.units import System
from service.predictions.site_facts import matching_name, unknown_name
from service.sites.log import find_entries, latest_time
from service.sites.matching import name_key

MOST_JUDGED = 300_000
"""Readings in one report, counted once for each receptor that they speak for."""
RECENT = timedelta(days=90)

_MOST_RECENT = 2000
# Enough for a run of ten blasts, even with several seismographs and a microphone that is often off.
_READINGS_BEFORE = 200
_NAMES_LISTED = 10


class Exceedance(NamedTuple):
    reading_id: int
    receptor: str
    blast_id: str | None
    date: Date | None
    quantity: QuantityName
    measured: float
    limit: float
    """Both in mm/s, or in dB."""


class Measurement(NamedTuple):
    station: str | None
    receptor: str | None
    reading: JudgedReading
    model_id: str | None
    """The model behind its forecast."""


def report_compliance(
    session: Session,
    site: SiteRow,
    period: Period,
    only: str | None = None,
    units: System | None = None,
) -> Compliance:
    """Of all receptors, or `only` the one of that name."""
    if period.first and period.last and period.first > period.last:
        raise Refusal("empty_period", "The period must not end before it begins.")
    watched = watched_receptors(session, site)
    chosen = _chosen(watched, only)
    readings, fired, notices = load_excerpt(session, site, period)
    at_station = _by_station(readings)
    own = [at_station.get(each.station, []) if each.station else [] for each in chosen]
    if sum(map(len, own)) > MOST_JUDGED:
        raise Refusal(
            "report_too_large",
            f"The receptors have over {MOST_JUDGED:,} readings between them. Choose a shorter "
            "period, or one `receptor`.",
        )
    receptors = [
        sum_up(each, its, _before(session, site, period, each), fired)
        for each, its in zip(chosen, own, strict=True)
    ]
    is_imperial = are_imperial([each.receptor for each in chosen])
    units = units or ("imperial" if is_imperial else "metric")
    for receptor in receptors if units == "imperial" else ():
        for reading in receptor.readings:
            add_twins(reading)
    notices += _gaps(watched.values(), at_station, unread_plans(session, site.name, period))
    if outside := sum(not each.is_inside for each in readings):
        message = (
            f"{outside:,} reading(s) have no date, so they are left out of this period. Any that "
            "may be over a limit are listed as in doubt."
        )
        notices.append(Notice(code="undated_readings", message=message))
    return Compliance.model_construct(
        site=site.name,
        first_day=period.first,
        last_day=period.last,
        units=units,
        ppv_kind=site.ppv_kind,
        simulated=site.simulated,
        log_entry=site.last_entry,
        verdict=worst(receptor.verdict for receptor in receptors),
        blasts_fired=fired,
        counts=count_readings(readings),
        receptors=receptors,
        warnings=notices,
    )


def _chosen(watched: Mapping[str, Watched], name: str | None) -> list[Watched]:
    if name is None:
        return list(watched.values())
    if stored := matching_name(name, watched):
        return [watched[stored]]
    raise unknown_name("receptor", name, watched)


def _by_station(readings: Iterable[Logged]) -> dict[str | None, list[Logged]]:
    at_station = defaultdict(list)
    for each in readings:
        at_station[each.entry.values.station].append(each)
    return at_station


def _before(session: Session, site: SiteRow, period: Period, watched: Watched) -> list[Logged]:
    """A run of consecutive blasts does not start afresh with the period."""
    published = watched.rule.standard, watched.rule.airblast_standard
    has_runs = any(limit.consecutive_blasts for limit in published if limit)
    if not (has_runs and watched.station and period.first):
        return []
    conditions = ReadingRow.station == watched.station, ReadingRow.date < period.first, STANDS
    last = latest(site.name, _READINGS_BEFORE, *conditions)
    return load_excerpt(session, site, Period(), last).readings


def _gaps(
    watched: Collection[Watched], at_station: Mapping[str | None, list[Logged]], plans: list[str]
) -> Iterator[Notice]:
    """What the report cannot speak for."""
    if not watched:
        message = "The site has no receptors, so there is no limit to hold its readings against."
        yield Notice(code="no_receptors", message=message)
    watching = {each.station for each in watched}
    if unwatched := [name for name in at_station if name and name not in watching]:
        message = (
            f"No receptor stands at {_listed(unwatched)}, so the readings there are not judged."
        )
        yield Notice(code="stations_without_receptor", message=message)
    if nameless := at_station.get(None):
        message = f"{len(nameless):,} reading(s) name no station, so they count for no receptor."
        yield Notice(code="readings_without_station", message=message)
    if plans:
        message = (
            f"No reading belongs to {len(plans):,} plan(s) of this period: {_listed(plans)}. "
            "If they were fired, they were not monitored, and are not counted."
        )
        yield Notice(code="plans_without_readings", message=message)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(quote, names[:_NAMES_LISTED])) + more


def recent_exceedances(session: Session, site: SiteRow) -> list[Exceedance]:
    """Of the log's last 90 days, and of its latest 2,000 readings at most. Newest first."""
    watched = [each for each in watched_receptors(session, site).values() if each.station]
    if not watched:
        return []
    since = datetime.combine(latest_time(session, site.name) - RECENT, time())
    is_fresh = ReadingRow.date.is_not(None) | (ReadingRow.logged_at >= utc_now() - RECENT)
    recent = latest(site.name, _MOST_RECENT, ReadingRow.order_time >= since)
    entries = find_entries(session, site.name, recent, STANDS, is_fresh)
    entries.sort(key=lambda entry: (entry.order_time, entry.reading), reverse=True)
    quantities: tuple[QuantityName, ...] = "vibration", "airblast"
    return [
        Exceedance(entry.reading, each.receptor.name, blast_id, date, quantity, *finding[:2])
        for entry in entries
        for blast_id, station, date in [entry.values[:3]]
        for each in watched
        if each.station == station
        for quantity, finding in zip(quantities, each.limits.judge(entry.values), strict=True)
        if finding and finding.least
    ]


def measurements_of(session: Session, site: SiteRow, blast_id: str) -> list[Measurement]:
    """A blast's readings, once for each receptor at their station. An id that was used on several
    dates means the latest."""
    of_blast = ReadingRow.blast_key == name_key(blast_id), ~ReadingRow.retired
    readings = load_excerpt(session, site, Period(), *of_blast).readings
    fired = max(filter(None, (each.date for each in readings)), default=None)
    watched = watched_receptors(session, site).values()
    found = []
    for logged in (each for each in readings if each.date in (fired, None)):
        entry, station = logged.entry, logged.entry.values.station
        there = [each for each in watched if station and each.station == station]
        shown: dict[str | None, JudgedReading] = {
            each.receptor.name: each.judge(logged).shown for each in there
        } or {None: show_reading(logged, Findings(None, None))}
        model_id = entry.forecast.model_id if entry.forecast else None
        found += [Measurement(station, *pair, model_id) for pair in shown.items()]
    return found
