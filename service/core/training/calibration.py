"""Turns the errors on held-out blasts, from the folds and the steps in time, into an upper bound.

    ln(bound / median) = q(confidence) · √(scale² + ramp²)

Scale. With v the mean squared error at stations that the fit had met, τ² the variance between
stations, and a station's k errors e,

    scale² = (Σe² + k₀·(v + 1/((k + 1)/v + 1/τ²))) / (k + k₀),    or v + τ² at any other place.

Quantile. The scores z are the errors over their scales, each scale found without its own error.
They are worth N independent ones (`stats.clustering`). At probability p, with T = N·min(p, 1 - p),

    q(p) = (T·(the scores' own quantile) + T₀·rms(z)·t_N(p)) / (T + T₀).

Ramp. Outside the distances and charges measured, it is a doubt about the exponent times the
distance from the edge in logs.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit

from service.core.arrays import Floats, Ints, Mask
from service.core.models.anchor import Anchor
from service.core.models.bound import NORMAL_SCORES, Bound
from service.core.models.forecast import MAX_CONFIDENCE
from service.core.models.laws import Law
from service.core.readings import EXACT, Readings
from service.core.stats.censoring import LEAST_SCATTER, regress
from service.core.stats.clustering import independent_count
from service.core.stats.metrics import root_mean_square

# The errors that a station needs for its own scatter to count as much as the site's: k₀.
STATION_PRIOR_ERRORS = 60
# The independent errors beyond a quantile at which their own value counts as much as Student's: T₀.
TAIL_PRIOR_ERRORS = 5
# The doubt about an exponent outside the measured range, towards higher and towards lower PPV.
RISING_DOUBT, FALLING_DOUBT = 0.3, 0.2
_FEW = 5


class Errors(NamedTuple):
    """ln(measured / predicted) for held-out readings."""

    values: Floats
    censoring: Ints
    blast: Ints
    station: NDArray[np.object_]
    known: Mask
    """Whether the fit that made the prediction had met the station."""

    def take(self, rows: Mask) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)


def calibrate(tests: list[Errors], readings: Readings, law: Law, anchor: Anchor | None) -> Bound:
    """For a curve that was fitted on these readings. With no errors, the law's stand in."""
    trained_on = readings.inputs
    errors = Errors(*map(np.concatenate, zip(*tests, strict=True)))
    if not len(errors.values):
        residuals = np.log(readings.ppv_mm_s) - law.log_median(trained_on)
        unknown = np.zeros(len(readings), bool)
        errors = Errors(residuals, readings.censoring, readings.blast, trained_on.station, unknown)
    values = _completed(errors)
    scales, other_scale, own_scale = _scales(values, errors, anchor)
    quantiles = _quantiles(values / own_scale, errors.blast)
    logs = np.log((trained_on.distance_m, trained_on.charge_kg))
    farther = lighter = FALLING_DOUBT
    if anchor:
        # Farther away and at smaller charges, the widening must not outrun the median's fall.
        widest = np.interp(ndtri(MAX_CONFIDENCE), NORMAL_SCORES, quantiles)
        farther = min(farther, 0.9 * anchor.distance_exponent / widest)
        lighter = min(lighter, 0.9 * anchor.charge_exponent / widest)
    return Bound(
        quantiles=quantiles,
        scales=scales,
        other_scale=other_scale,
        edges=np.array([logs.min(axis=1), logs.max(axis=1)]),
        widening=np.array([[RISING_DOUBT, lighter], [farther, RISING_DOUBT]]),
    )


def _completed(errors: Errors) -> Floats:
    """The errors, with the censored ones spread over the tails in which they are known to lie."""
    values = errors.values.copy()
    censored = errors.censoring != EXACT
    if censored.any():
        fit = regress(np.ones((len(values), 1)), values, errors.censoring)
        side, mean = errors.censoring[censored], fit.coefficients[0]
        tail = ndtr(-side * (values[censored] - mean) / fit.scatter)
        # Multiples of the golden ratio fill (0, 1) evenly, with no need for a seed.
        shares = np.arange(1, len(side) + 1) * 0.6180339887 % 1
        values[censored] = mean - side * fit.scatter * ndtri(np.maximum(shares * tail, 1e-12))
    return values


def _scales(
    values: Floats, errors: Errors, anchor: Anchor | None
) -> tuple[dict[str, float], float, Floats]:
    """The scale at each station, at any other, and for each error as if it had not been seen."""
    if not anchor or errors.known.sum() < _FEW:
        scale = max(root_mean_square(values), LEAST_SCATTER)
        added = anchor.station_variance if anchor and errors.known.any() else 0.0
        scales = dict.fromkeys(anchor.stations if anchor else [], scale)
        return scales, float(np.sqrt(scale**2 + added)), np.full(len(values), scale)

    pooled = max(root_mean_square(values[errors.known]), LEAST_SCATTER) ** 2
    other = pooled + anchor.station_variance
    row = anchor.station_rows(errors.station)
    squares = np.where(errors.known, values**2, 0)
    counts = np.bincount(row, errors.known, len(anchor.stations) + 1).astype(float)
    totals = np.bincount(row, squares, len(counts)).astype(float)

    def variance(total: Floats, count: Floats) -> Floats:
        doubt_of_level = 1 / ((count + 1) / pooled + 1 / anchor.station_variance)
        prior = STATION_PRIOR_ERRORS
        return (total + prior * (pooled + doubt_of_level)) / (count + prior)

    by_station = np.sqrt(variance(totals, counts))[1:]
    own = variance(totals[row] - squares, counts[row] - errors.known)
    return (
        dict(zip(anchor.stations, by_station.tolist(), strict=True)),
        float(max(np.sqrt(other), by_station.mean())),
        np.sqrt(np.where(errors.known & (row > 0), own, other)),
    )


def _quantiles(scores: Floats, blast: Ints) -> Floats:
    """Student's quantiles, giving way to the errors' own where there are enough of those."""
    scores = scores if scores.any() else np.ones(1)
    independent = independent_count(scores, blast) if len(scores) > 1 else 1
    levels = ndtr(NORMAL_SCORES)
    student = root_mean_square(scores) * stdtrit(max(independent, 2), levels)
    own = np.quantile(scores, levels, method="weibull")
    beyond = independent * np.minimum(levels, 1 - levels)
    trust = beyond / (beyond + TAIL_PRIOR_ERRORS)
    mixed = trust * own + (1 - trust) * student
    # The median stays the median, and the quantiles rise strictly so that they can be inverted.
    middle = len(levels) // 2
    upper = np.maximum.accumulate(np.maximum(mixed, student / 2)[middle + 1 :])
    lower = np.minimum.accumulate(np.minimum(mixed, student / 2)[middle - 1 :: -1])
    quantiles: Floats = np.concatenate([lower[::-1], [0], upper]) + 1e-6 * NORMAL_SCORES
    return quantiles
