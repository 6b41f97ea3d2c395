"""Each reading's forecast, and what the latest forecasts say of the site's bound."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.arrays import Floats, Ints
from service.core.blasting.quantities import to_decibels, to_pascals
from service.core.models.airblast import AirblastLaw
from service.core.models.forecast import DEFAULT_CONFIDENCE, Forecast
from service.core.monitoring.learning import LATEST_BLASTS, has_caught_up, widening_left
from service.core.monitoring.scorecard import ForecastScores, Scorecard, score_forecasts
from service.core.readings import EXACT, Readings, number_labels
from service.db.log import FITTED, ReadingRow
from service.db.registry import SiteRow
from service.predictions.predictor import Predictor
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import load_predictor
from service.predictions.site_facts import stored_profile
from service.registry.widening import airblast_widening, site_widening
from service.sites.blast_groups import group_blasts
from service.sites.log import CURRENT, Entry, StoredForecast, find_entries
from service.sites.matching import name_key
from service.sites.profile import profile_at
from service.sites.snapshots import changes_since_law
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, as_readings

RECENT_READINGS = 3000
_VIBRATION = (
    ReadingRow.ppv_mm_s,
    ReadingRow.censoring,
    ReadingRow.forecast_mm_s,
    ReadingRow.forecast_upper_mm_s,
    ReadingRow.forecast_widening,
)
_AIRBLAST = (
    ReadingRow.details["airblast_db"].as_float(),
    ReadingRow.forecast_airblast_db,
    ReadingRow.forecast_airblast_upper_db,
    ReadingRow.forecast_airblast_widening,
)
_NUMBERS = len(_VIBRATION) + len(_AIRBLAST)
_Forecaster = tuple[str | None, float | None]


def add_forecasts(
    session: Session, site: SiteRow, entries: Sequence[Entry], related: Sequence[Entry]
) -> None:
    """Give each new entry what the site would have answered before its blast's first reading."""
    by_forecaster: dict[_Forecaster, list[Entry]] = defaultdict(list)
    wanted = [entry for entry in entries if entry.forecast is None]
    firsts = list(_first_readings(wanted, related))
    serving = site.model_id or site.law_id, site_widening(site)
    for entry, first in zip(wanted, firsts, strict=True):
        then = first and first.forecast
        by_forecaster[(then.model_id, then.widening) if then else serving].append(entry)
    for (model_id, widening), group in by_forecaster.items():
        if predictor := load_predictor(session, model_id):
            predictor = replace(predictor, widening=widening or 0.0)
            _, forecast = forecast_of(session, site, predictor, [entry.values for entry in group])
            levels = zip(forecast.median.tolist(), forecast.upper().tolist(), strict=True)
            for entry, (median, upper) in zip(group, levels, strict=True):
                if 0 < median <= upper < np.inf:
                    entry.forecast = StoredForecast(model_id, median, upper, predictor.widening)
    if airblast := stored_profile(site).airblast:
        pairs = list(zip(wanted, firsts, strict=True))
        new = [entry for entry, first in pairs if not first]
        _add_airblast(airblast, airblast_widening(site), new)
        if late := [entry for entry, first in pairs if first]:
            first = min(filter(None, firsts), key=lambda entry: entry.number)
            # Earlier versions of this law are not kept, but the log as it stood gives them again.
            has_seen_it = site.log_position - changes_since_law(session, site) >= first.number
            law = profile_at(session, site, first.number - 1).airblast if has_seen_it else airblast
            _add_airblast(law, (first.forecast and first.forecast.airblast_widening) or 0.0, late)


def _add_airblast(law: AirblastLaw | None, widening: float, entries: Sequence[Entry]) -> None:
    if not (law and entries):
        return
    inputs = as_readings([entry.values for entry in entries], np.arange(len(entries))).inputs
    forecast = law.forecast(inputs, widening)
    uppers = to_decibels(forecast.upper_pa(DEFAULT_CONFIDENCE)).tolist()
    for entry, median, upper in zip(entries, forecast.median_db.tolist(), uppers, strict=True):
        entry.forecast = entry.forecast and entry.forecast._replace(
            airblast_db=median, airblast_upper_db=upper, airblast_widening=widening
        )


def _first_readings(entries: Sequence[Entry], related: Sequence[Entry]) -> Iterator[Entry | None]:
    """For each entry, the first that the log had of its blast."""
    earlier: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in related:
        earlier[name_key(entry.values.blast_id)].append(entry)
    for entry in entries:
        blast_id, date = entry.values.blast_id, entry.values.date
        others = earlier.get(name_key(blast_id), ()) if blast_id else entry.replaces
        same_blast = (
            other
            for other in others
            if None in (date, other.values.date) or date == other.values.date
        )
        first = next(same_blast, None)
        # With another charge, a contradiction may well be a new blast under an old number.
        reused = first and entry.contradicts and first.values.charge_kg != entry.values.charge_kg
        yield None if reused else first


def forecast_of(
    session: Session, site: SiteRow, predictor: Predictor, values: Sequence[ReadingValues]
) -> tuple[Readings, Forecast]:
    positions = station_positions(session, site.name)
    readings = as_readings(values, group_blasts(values)[0], predictor.features, positions)
    *_, forecast = predictor.levels(ModelSelector(), readings.inputs)
    assert forecast
    return readings, forecast


def score_site(session: Session, site: SiteRow, *, retrained: bool = False) -> None:
    """From the stored forecasts alone, so that a correction or a withdrawal counts at once.

    A model that has just been `retrained` on the readings is credited with what it has learned.
    """
    rows = _latest_rows(session, site.name)
    if not rows:
        site.scorecard = None
        return
    columns, blast = np.array([row[-_NUMBERS:] for row in rows], np.float64).T, _blasts(rows)
    level, censoring, median, upper, widening = columns[: len(_VIBRATION)]
    vibration = score_forecasts(level, censoring.astype(np.intp), median, upper, widening, blast)
    left = vibration.widening
    if retrained and left and has_caught_up((level > upper)[blast == blast.max()]):
        latest = compress(rows, blast > blast.max() - LATEST_BLASTS)
        left = _widening_left(session, site, left, [row.entry for row in latest])
    site.scorecard = Scorecard(
        **dict(vibration) | {"widening": left},
        learned=round(vibration.widening - left, 6),
        airblast=_score_airblast(columns[len(_VIBRATION) :], blast),
    ).model_dump()


def _latest_rows(session: Session, site: str) -> list[sa.Row[Any]]:
    # Times are only compared with each other, so they are not parsed.
    times = (sa.cast(column, sa.Text) for column in (ReadingRow.date, ReadingRow.logged_at))
    held = ReadingRow.status == "held"
    labels = ReadingRow.blast_key, ReadingRow.station, *times, ReadingRow.charge_kg, held
    # Evidence of more vibration does not wait to be confirmed.
    counted = ReadingRow.status.in_(FITTED) | (
        held & (ReadingRow.ppv_mm_s > ReadingRow.forecast_upper_mm_s)
    )
    latest = (
        sa.select(*labels, ReadingRow.entry, *_VIBRATION, *_AIRBLAST)
        .where(ReadingRow.site == site, CURRENT, counted)
        .order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc())
        .limit(RECENT_READINGS)
    )
    return [row for row in session.connection().execute(latest).all()[::-1] if row.forecast_mm_s]


def _widening_left(session: Session, site: SiteRow, widening: float, entries: list[int]) -> float:
    by_model: dict[str | None, list[ReadingValues]] = defaultdict(list)
    for entry in find_entries(session, site.name, ReadingRow.entry.in_(entries)):
        by_model[entry.forecast and entry.forecast.model_id].append(entry.values)
    models = {each: load_predictor(session, each) for each in [site.model_id, *by_model]}
    fitted = {each: found.model for each, found in models.items() if found and found.model}
    if not (model := fitted.get(site.model_id)):
        return widening
    features = {name for each in fitted.values() for name in each.features}
    positions = station_positions(session, site.name)
    forecasts = [
        # A version that has since been deleted shows no rise.
        (fitted.get(each, model), as_readings(values, np.arange(len(values)), features, positions))
        for each, values in by_model.items()
    ]
    return widening_left(widening, model, [(then, each.inputs) for then, each in forecasts])


def _score_airblast(columns: Floats, blast: Ints) -> ForecastScores | None:
    heard = np.isfinite(columns).all(axis=0)
    if not heard.any():
        return None
    (level, median, upper), widening = to_pascals(columns[:3, heard]), columns[3, heard]
    exact, blast = np.full(len(level), EXACT), number_labels(blast[heard].tolist())
    return score_forecasts(level, exact, median, upper, widening, blast)


def _blasts(rows: Sequence[Sequence[Any]]) -> Ints:
    """Rows that are held, or have no blast id and no date, must also have come together."""
    groups, _ = group_blasts(
        [ReadingValues(row[0], row[1], row[2], None, row[4], None, EXACT) for row in rows]
    )
    arrivals = (
        logged_at if held or not (blast or date) else None
        for blast, _, date, logged_at, _, held, *_ in rows
    )
    return number_labels(zip(groups.tolist(), arrivals, strict=True))
