"""Turns the errors on held-out blasts into an upper bound."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit

from service.core.arrays import Floats, Ints, Mask
from service.core.blasting.quantities import VIBRATION
from service.core.models.anchor import Anchor
from service.core.models.bound import NORMAL_SCORES, Bound
from service.core.models.forecast import MAX_CONFIDENCE
from service.core.readings import EXACT, Inputs
from service.core.stats.censoring import LEAST_SCATTER, regress
from service.core.stats.clustering import independent_count
from service.core.stats.metrics import root_mean_square

# The readings that a station needs for its own scatter to count as much as the site's.
STATION_PRIOR_READINGS = 20
# The independent errors beyond a quantile at which their own value counts as much as Student's.
TAIL_PRIOR_ERRORS = 5
# The doubt about an exponent outside the measured range, towards higher and towards lower PPV.
RISING_DOUBT, FALLING_DOUBT = 0.3, 0.2
_FEW = 5


@dataclass(frozen=True)
class Errors:
    """ln(measured / predicted) for held-out readings."""

    values: Floats
    censoring: Ints
    blast: Ints
    station: NDArray[np.object_]
    known: Mask
    """Whether the fit that made the prediction had met the station."""

    def take(self, rows: Mask) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def calibrate(errors: Errors, trained_on: Inputs, anchor: Anchor | None) -> Bound:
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
        scale = (
            max(root_mean_square(values), LEAST_SCATTER)
            if len(values)
            else VIBRATION.typical_scatter
        )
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
        prior = STATION_PRIOR_READINGS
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
