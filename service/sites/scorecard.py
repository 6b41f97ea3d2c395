"""Each reading's forecast, and what the latest forecasts say of the site's bound."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.arrays import Ints
from service.core.models.forecast import Forecast
from service.core.monitoring.scorecard import Scorecard, score_forecasts
from service.core.readings import EXACT, Readings, number_labels
from service.db.log import FITTED, ReadingRow
from service.db.registry import SiteRow
from service.predictions.predictor import Predictor
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import load_predictor
from service.registry.widening import site_widening
from service.sites.blast_groups import group_blasts
from service.sites.log import CURRENT, Entry, StoredForecast
from service.sites.matching import name_key
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, as_readings

RECENT_READINGS = 3000
_Forecaster = tuple[str | None, float | None]


def add_forecasts(
    session: Session, site: SiteRow, entries: Sequence[Entry], related: Sequence[Entry]
) -> None:
    """Give each new entry what the site would have answered before its blast's first reading."""
    by_forecaster: dict[_Forecaster, list[Entry]] = defaultdict(list)
    wanted = [entry for entry in entries if entry.forecast is None]
    for entry, forecaster in zip(wanted, _forecasters(site, wanted, related), strict=True):
        by_forecaster[forecaster].append(entry)
    for (model_id, widening), group in by_forecaster.items():
        if predictor := load_predictor(session, model_id):
            predictor = replace(predictor, widening=widening or 0.0)
            _, forecast = forecast_of(session, site, predictor, [entry.values for entry in group])
            levels = zip(forecast.median.tolist(), forecast.upper().tolist(), strict=True)
            for entry, (median, upper) in zip(group, levels, strict=True):
                if 0 < median <= upper < np.inf:
                    entry.forecast = StoredForecast(model_id, median, upper, predictor.widening)


def _forecasters(
    site: SiteRow, entries: Sequence[Entry], related: Sequence[Entry]
) -> Iterator[_Forecaster]:
    earlier: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in related:
        earlier[name_key(entry.values.blast_id)].append(entry)
    serving = site.model_id or site.law_id, site_widening(site)
    for entry in entries:
        blast_id, date = entry.values.blast_id, entry.values.date
        others = earlier.get(name_key(blast_id), ()) if blast_id else entry.replaces
        same_blast = (
            other
            for other in others
            if None in (date, other.values.date) or date == other.values.date
        )
        first = next(same_blast, None)
        yield (
            (first.forecast.model_id, first.forecast.widening)
            if first and first.forecast
            else serving
        )


def forecast_of(
    session: Session, site: SiteRow, predictor: Predictor, values: Sequence[ReadingValues]
) -> tuple[Readings, Forecast]:
    positions = station_positions(session, site.name)
    readings = as_readings(values, group_blasts(values)[0], predictor.features, positions)
    *_, forecast = predictor.levels(ModelSelector(), readings.inputs)
    assert forecast
    return readings, forecast


def score_site(session: Session, site: str) -> Scorecard | None:
    """From the stored forecasts alone, so that a correction or a withdrawal counts at once."""
    # Times are only compared with each other, so they are not parsed.
    times = (sa.cast(column, sa.Text) for column in (ReadingRow.date, ReadingRow.logged_at))
    labels = ReadingRow.blast_key, ReadingRow.station, *times, ReadingRow.charge_kg
    forecast = (
        ReadingRow.forecast_mm_s,
        ReadingRow.forecast_upper_mm_s,
        ReadingRow.forecast_widening,
    )
    latest = (
        sa.select(*labels, ReadingRow.ppv_mm_s, ReadingRow.censoring, *forecast)
        .where(ReadingRow.site == site, CURRENT, ReadingRow.status.in_(FITTED))
        .order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc())
        .limit(RECENT_READINGS)
    )
    rows = [row for row in session.connection().execute(latest).all()[::-1] if row[-1] is not None]
    if not rows:
        return None
    level, censoring, median, upper, widening = np.array([row[5:] for row in rows], np.float64).T
    return score_forecasts(level, censoring.astype(np.intp), median, upper, widening, _blasts(rows))


def _blasts(rows: Sequence[Sequence[Any]]) -> Ints:
    """Rows with no blast id and no date are one blast only if they also came together."""
    groups, _ = group_blasts(
        [ReadingValues(row[0], row[1], row[2], None, row[4], None, EXACT) for row in rows]
    )
    arrivals = (None if blast or date else logged_at for blast, _, date, logged_at, *_ in rows)
    return number_labels(zip(groups.tolist(), arrivals, strict=True))
