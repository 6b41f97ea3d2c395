"""Whether later readings have moved away from a model by more than chance explains.

Readings of one blast err together, so the evidence is counted in blasts.
"""

import math
from typing import Literal

import numpy as np
from scipy import special

from service.core.arrays import Floats, Ints
from service.core.base import Record
from service.core.models.forecast import Forecast
from service.core.monitoring.scorecard import scores_of, widening_after
from service.core.readings import Readings
from service.core.stats.censoring import expect_beyond
from service.core.stats.clustering import independent_count

LEAST_BLASTS = 5
# A smaller bias does not matter beside the scatter of any real site, however certain it is.
BIAS_THAT_MATTERS = math.log(1.1)
# Each of the two tests raises a false alarm this often.
_FALSE_ALARMS = 0.025

Verdict = Literal["drifted", "no_drift_found", "too_few_blasts"]


class Drift(Record):
    """How later readings lie against a model. A censored one counts by what it implies."""

    verdict: Verdict
    statement: str
    """The finding, in plain words."""
    blasts: int
    bias_ratio: float
    """Measured over predicted PPV for the typical blast. Above 1, the model predicts too little."""
    bias_ratio_interval: tuple[float, float] | None
    """Its 97.5% confidence interval. Null with too few blasts."""
    coverage: float
    """The share of readings at or under the upper bound."""


def find_drift(
    readings: Readings, errors: Floats, forecast: Forecast, confidence: float, trained_blasts: int
) -> Drift:
    """`errors` are ln(reading / median), with the level in place of a censored reading."""
    errors, over = _with_censored(readings, errors, forecast, confidence)
    blasts = readings.blast_count
    by_blast = np.bincount(readings.blast, errors) / np.bincount(readings.blast)
    bias, coverage = float(by_blast.mean()), 1 - float(over.mean())
    facts = (
        f"Readings run at {math.exp(bias):.2f} times the median, and {coverage:.0%} lie under "
        f"the {100 * confidence:g}% bound."
    )
    interval = None
    verdict: Verdict = "too_few_blasts"
    finding = f"It takes {LEAST_BLASTS} blasts to rule out drift; there are {blasts}."
    if blasts >= LEAST_BLASTS:
        # The model's own level is an estimate too.
        spread = by_blast.std(ddof=1) * math.sqrt(1 / blasts + 1 / trained_blasts)
        reach = float(special.stdtrit(blasts - 1, 1 - _FALSE_ALARMS / 2) * spread)
        interval = math.exp(bias - reach), math.exp(bias + reach)
        fails = _chance_of_so_many(over, readings.blast, 1 - confidence) < _FALSE_ALARMS
        verdict, finding = _finding(bias if abs(bias) > max(reach, BIAS_THAT_MATTERS) else 0, fails)
    elif _breaks_the_bound(readings, forecast):
        verdict, finding = _finding(0, True)
    return Drift(
        verdict=verdict,
        statement=f"{finding} {facts}",
        blasts=blasts,
        bias_ratio=math.exp(bias),
        bias_ratio_interval=interval,
        coverage=coverage,
    )


def _breaks_the_bound(readings: Readings, forecast: Forecast) -> bool:
    """A few blasts cannot clear a model, but can convict it by the rule that a site itself uses."""
    scores = scores_of(readings.ppv_mm_s, readings.censoring, forecast.median, forecast.upper())
    return widening_after(scores, readings.blast).drifted


def _finding(clear_bias: float, bound_fails: bool) -> tuple[Verdict, str]:
    if clear_bias > 0:
        return "drifted", "The model has drifted: it predicts too little. Retrain before using it."
    if bound_fails:
        return "drifted", "The model has drifted: its bound fails too often. Retrain before use."
    if clear_bias < 0:
        return "drifted", "The model has drifted: it predicts too much. Retraining would help."
    return "no_drift_found", "No drift was found."


def _with_censored(
    readings: Readings, errors: Floats, forecast: Forecast, confidence: float
) -> tuple[Floats, Floats]:
    """Each reading's error and its chance of being over the bound, given what is known of it.

    To drop the readings that did not trigger would make any model seem to predict too little.
    """
    over = (readings.ppv_mm_s > forecast.upper(confidence)).astype(np.float64)
    if readings.exact.all():
        return errors, over
    side = readings.censoring
    above = np.clip(forecast.exceedance(readings.ppv_mm_s), 1e-9, 1 - 1e-9)
    beyond = np.where(side > 0, above, 1 - above)
    sigma = np.abs(np.log(np.abs(forecast.upper(float(special.ndtr(1))) / forecast.median)))
    expected, _ = expect_beyond(-special.ndtri(above), side, 0.0, 1.0)
    both = np.where(side > 0, np.minimum(above, 1 - confidence), (1 - confidence - above).clip(0))
    return (
        np.where(readings.exact, errors, sigma * expected),
        np.where(readings.exact, over, both / beyond),
    )


def _chance_of_so_many(over: Floats, blast: Ints, expected: float) -> float:
    """A binomial tail, on as many independent readings as the clustering leaves."""
    share = float(over.mean())
    if share <= expected:
        return 1.0
    count = independent_count(over - share, blast)
    return float(special.betainc(share * count, (1 - share) * count + 1, expected))
