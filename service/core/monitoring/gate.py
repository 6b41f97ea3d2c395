"""The one check that a model must pass against a site's whole log before it serves the site.

A model is validated on its own dataset, which may be a small or a mistaken part of what the site
has measured. The standard here is the law that was fitted on all of it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.models.drift import SPACINGS
from service.core.models.fitted import FittedModel
from service.core.models.forecast import DEFAULT_CONFIDENCE, Forecast
from service.core.models.site_law import fit_site_law
from service.core.monitoring.scorecard import MOST_WIDENING, scores_of
from service.core.readings import Readings
from service.core.stats.metrics import log_errors, root_mean_square

LEAST_SHARE_OF_LOG = 1 / 3
# The law has seen every reading and the model may not have, so the law gets a small handicap.
MOST_ERROR_RATIO = 1.05
MOST_COVERAGE_SHORTFALL = 0.05
_RUN_BLASTS = min(SPACINGS)


class Verdict(NamedTuple):
    objections: list[Notice]
    """Empty if the model passes."""
    widening: float
    """If its bound fails on the log, the widening with which it would hold."""


def check_against_log(model: FittedModel, trained_on: int, log: Readings) -> Verdict:
    """`trained_on` is the number of readings that the model was fitted on."""
    if not log.exact.any():
        return Verdict([], 0.0)
    # A law's answer for a place with no station rests on its plain bound, so that must hold.
    model = model.model_copy(update={"station_effects": None})
    missing = np.full(len(log), np.nan)
    features = {name: log.inputs.features.get(name, missing) for name in model.features}
    forecast = model.forecast(replace(log.inputs, features=features))
    error, scores = _judge(forecast, _less_drift(log, forecast, model, trained_on))
    law_error, law_scores = _judge(fit_site_law(log).forecast(log.inputs), log)
    coverage, law_coverage = float(np.mean(scores <= 1)), float(np.mean(law_scores <= 1))
    found, widening = {}, 0.0
    if trained_on < LEAST_SHARE_OF_LOG * len(log):
        found["small_part_of_log"] = (
            f"It was fitted on {trained_on:,} readings, and the site's log has {len(log):,}."
        )
    if error > MOST_ERROR_RATIO * law_error + 1e-9:
        found["worse_on_log"] = (
            f"On the site's whole log its error in ln PPV is {error:.3f}, and the USBM law's is "
            f"{law_error:.3f}."
        )
    # One reading is always excused, since in a short log it is a large share.
    allowance = max(MOST_COVERAGE_SHORTFALL, 1.5 / len(log))
    if coverage < min(law_coverage, DEFAULT_CONFIDENCE) - allowance:
        found["bound_fails_on_log"] = (
            f"Only {coverage:.0%} of the site's readings lie under its 95% bound."
        )
        widening = min(float(np.quantile(scores, DEFAULT_CONFIDENCE)) - 1, MOST_WIDENING)
    return Verdict([Notice(code=code, message=text) for code, text in found.items()], widening)


def _less_drift(log: Readings, forecast: Forecast, model: FittedModel, trained_on: int) -> Readings:
    """A model describes today's ground, so it is excused as much past drift as it has seen."""
    run = log.blast // _RUN_BLASTS
    errors = log_errors(log.ppv_mm_s, forecast.median)
    drift = (np.bincount(run, errors) / np.bincount(run)).clip(*model.past_drift)[run]
    drift[trained_on:] = 0
    return replace(log, ppv_mm_s=log.ppv_mm_s / np.exp(drift))


def _judge(forecast: Forecast, log: Readings) -> tuple[float, Floats]:
    """The error of ln PPV, and each reading's score against the bound."""
    error = root_mean_square(log_errors(log.ppv_mm_s, forecast.median)[log.exact])
    return error, scores_of(log.ppv_mm_s, log.censoring, forecast.median, forecast.upper())
