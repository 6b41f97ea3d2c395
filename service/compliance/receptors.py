"""A receptor with the station that speaks for it, and that station's readings as judged for it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.compliance.findings import Findings, MeasuredLimits, measured_limits
from service.compliance.period import Logged
from service.compliance.schemas import JudgedReading
from service.core.base import Notice
from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.db.receptors import ReceptorRow
from service.db.registry import SiteRow
from service.ingest.text import fold_name, quote
from service.predictions.receptors import Receptor
from service.predictions.rules import Rule, required, rule_of
from service.predictions.site_facts import as_receptor
from service.predictions.units import coordinates
from service.sites.log import StoredForecast
from service.sites.stations import spellings, station_positions
from service.sites.values import CENSORING_NAMES, Position, ReadingValues

_TWIN_UNITS = {"_m": ("_ft", M_PER_FT), "_kg": ("_lb", KG_PER_LB), "_mm_s": ("_in_s", MM_PER_IN)}
TWINS = {
    name: (name.removesuffix(unit) + twin, size)
    for name in JudgedReading.__annotations__
    for unit, (twin, size) in _TWIN_UNITS.items()
    if name.endswith(unit)
}
"""From each metric field of a reading to its imperial twin, and the size of that unit."""

_NO_FORECAST = StoredForecast()
# A seismograph in the garden still speaks for the house.
_SAME_PLACE_M = 50.0


class Judged(NamedTuple):
    logged: Logged
    findings: Findings
    shown: JudgedReading


@dataclass(frozen=True, slots=True)
class Watched:
    receptor: Receptor
    rule: Rule
    limits: MeasuredLimits
    station: str | None
    """As the log spells it."""
    notices: list[Notice]

    def judge(self, logged: Logged) -> Judged:
        findings = self.limits.judge(logged.entry.values)
        return Judged(logged, findings, show_reading(logged, findings))


def watched_receptors(session: Session, site: SiteRow) -> dict[str, Watched]:
    """By name, in order."""
    stations, positions = spellings(session, site.name), station_positions(session, site.name)
    rows = sa.select(ReceptorRow).filter_by(site=site.name).order_by(ReceptorRow.name)
    watched = {}
    for receptor in map(as_receptor, session.scalars(rows)):
        rule = required(rule_of(receptor))
        station = stations.get(fold_name(receptor.station or receptor.name))
        notices = list(_about_station(receptor, station, positions))
        limits = measured_limits(rule, site.ppv_kind)
        watched[receptor.name] = Watched(receptor, rule, limits, station, notices)
    return watched


def are_imperial(receptors: Collection[Receptor]) -> bool:
    """Whether there are some, and each was stored in feet or in inches a second."""
    return bool(receptors) and all(
        each.x_ft is not None or required(rule_of(each)).imperial for each in receptors
    )


def _about_station(
    receptor: Receptor, station: str | None, positions: Mapping[str, Position]
) -> Iterator[Notice]:
    if station is None:
        message = "No station of the log stands at this receptor, so nothing was measured here."
        yield Notice(code="no_station", message=message)
        return
    if not receptor.station:
        message = f"The receptor names no station, so its namesake {quote(station)} was taken."
        yield Notice(code="station_by_name", message=message)
    x_m, y_m, _ = positions.get(station, (None, None, None))
    if x_m is not None and y_m is not None:
        apart_m = math.dist((x_m, y_m), coordinates(receptor)[:2])
        if apart_m > _SAME_PLACE_M:
            message = (
                f"Station {quote(station)} stands {apart_m:,.0f} m ({apart_m / M_PER_FT:,.0f} ft) "
                "from the receptor, where the levels may have differed."
            )
            yield Notice(code="station_apart", message=message)


def show_reading(logged: Logged, findings: Findings) -> JudgedReading:
    entry, (vibration, airblast) = logged.entry, findings
    values, details, forecast = entry.values, entry.values.details, entry.forecast or _NO_FORECAST
    shown: dict[str, Any] = {
        "id": entry.reading,
        "status": entry.status,
        "counted": logged.is_counted,
        "blast_id": values.blast_id,
        "date": logged.date,
        "time": details.get("time"),
        "instrument": details.get("instrument"),
        "distance_m": values.distance_m,
        "charge_kg": values.charge_kg,
        "ppv_mm_s": values.ppv_mm_s,
        "censoring": CENSORING_NAMES.get(values.censoring),
        "frequency_hz": details.get("frequency_hz"),
        "level_mm_s": vibration and vibration.level,
        "limit_mm_s": vibration and vibration.limit,
        "vibration": vibration and vibration.outcome,
        "airblast_db": details.get("airblast_db"),
        "limit_db": airblast and airblast.limit,
        "airblast": airblast and airblast.outcome,
        "note": (vibration and vibration.note) or None,
        "forecast_mm_s": forecast.ppv_mm_s,
        "forecast_upper_mm_s": forecast.upper_mm_s,
        "forecast_airblast_db": forecast.airblast_db,
        "forecast_airblast_upper_db": forecast.airblast_upper_db,
        "corrected_from_mm_s": None,
        "corrected_from_hz": None,
        "corrected_from_db": None,
        "reason": entry.reason,
    }
    if logged.earlier:
        shown["corrected_from_mm_s"] = max(old.ppv_mm_s or 0 for old in logged.earlier)
        shown["corrected_from_hz"] = min(_known(logged.earlier, "frequency_hz"), default=None)
        shown["corrected_from_db"] = max(_known(logged.earlier, "airblast_db"), default=None)
    return cast(JudgedReading, shown)


def _known(versions: Iterable[ReadingValues], detail: str) -> list[float]:
    return [each.details[detail] for each in versions if detail in each.details]


def add_twins(reading: JudgedReading) -> None:
    fields = cast(dict[str, Any], reading)
    for name, (twin, size) in TWINS.items():
        fields[twin] = fields[name] and round(fields[name] / size, 9)
