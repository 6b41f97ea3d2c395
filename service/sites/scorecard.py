"""Each reading's forecast, and what the latest forecasts say of the site's bound."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.core.arrays import Ints
from service.core.models.forecast import Forecast
from service.core.monitoring.scorecard import scores_of, widening_after
from service.core.readings import EXACT, Readings, number_labels
from service.db.log import FITTED, ReadingRow
from service.db.registry import SiteRow
from service.predictions.predictor import Predictor
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import load_predictor
from service.registry.schemas import Scorecard
from service.registry.widening import site_widening
from service.sites.blast_groups import group_blasts
from service.sites.log import CURRENT, Entry, StoredForecast, find_entries
from service.sites.matching import name_key
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, as_readings

RECENT_ENTRIES = 3000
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
    recent = sa.select(ReadingRow.entry).filter_by(site=site).limit(RECENT_ENTRIES)
    recent = recent.order_by(ReadingRow.order_time.desc(), ReadingRow.reading.desc())
    scored = ReadingRow.forecast_mm_s.is_not(None), CURRENT, ReadingRow.status.in_(FITTED)
    entries = find_entries(session, site, ReadingRow.entry.in_(recent), *scored)
    if not entries:
        return None
    entries.sort(key=lambda entry: (entry.order_time, entry.reading))
    forecasts = [entry.forecast[1:] for entry in entries if entry.forecast]
    median, upper, widening = np.array(forecasts, dtype=np.float64).T
    level, censoring = np.array([entry.values[5:7] for entry in entries], dtype=np.float64).T
    blast = _blasts(entries)
    scores = scores_of(
        level, censoring.astype(np.intp), median, median * (upper / median) ** (1 / (1 + widening))
    )
    errors = np.where(
        censoring == EXACT, np.log(level / median), scores * np.log(upper / median) / (1 + widening)
    )
    found = widening_after(scores, blast)
    return Scorecard(
        readings=len(entries),
        blasts=int(blast.max()) + 1,
        coverage=float(np.mean(scores <= 1 + widening)),
        bias_ratio=float(np.exp(np.mean(np.bincount(blast, errors) / np.bincount(blast)))),
        widening=found.share,
        drifted=found.drifted,
    )


def _blasts(entries: Sequence[Entry]) -> Ints:
    """Rows with no blast id and no date are one blast only if they also came together."""
    groups, _ = group_blasts([entry.values for entry in entries])
    return number_labels(
        (group, None if entry.values.blast_id or entry.values.date else entry.logged_at)
        for group, entry in zip(groups.tolist(), entries, strict=True)
    )
