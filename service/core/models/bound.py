"""The scatter around a learned model's median. `training.calibration` finds it."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from service.core.arrays import Floats, StoredFloats, dot_rows
from service.core.base import Record
from service.core.readings import Inputs

NORMAL_SCORES = np.linspace(-5, 5, 101)


@lru_cache(maxsize=256)
def _interpolator(confidence: float) -> Floats:
    """Weights that interpolate a table of values at `NORMAL_SCORES` to this probability."""
    steps = np.abs(NORMAL_SCORES - ndtri(confidence)) / (NORMAL_SCORES[1] - NORMAL_SCORES[0])
    weights: Floats = np.maximum(1 - steps, 0)
    return weights


class Bound(Record):
    quantiles: StoredFloats
    """Of an error of ln PPV over its scale, at the probabilities of `NORMAL_SCORES`."""
    scales: dict[str, float]
    """By station."""
    other_scale: float
    """For any other station, or none."""
    edges: StoredFloats
    """The (low, high) logarithms of the distances and charges measured: a column for each."""
    widening: StoredFloats
    """The doubt added to the scale, in quadrature, per unit past each edge."""

    @cached_property
    def _ramps(self) -> tuple[Floats, Floats, Floats]:
        directions = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
        return directions, (self.edges * [[-1], [1]]).reshape(4, 1), self.widening.ravel()

    def scale(self, inputs: Inputs) -> Floats:
        scales, other = self.scales, self.other_scale
        return np.array([scales.get(name, other) for name in inputs.station.tolist()])

    def ramp(self, inputs: Inputs) -> Floats:
        directions, edges, widening = self._ramps
        excess = directions.dot(np.log((inputs.distance_m, inputs.charge_kg))) - edges
        return dot_rows(np.maximum(excess, 0.0).T, widening)

    def quantile(self, confidence: float) -> float:
        return float(self.quantiles.dot(_interpolator(confidence)))

    def tail(self, errors: Floats) -> Floats:
        return ndtr(-np.interp(errors, self.quantiles, NORMAL_SCORES))
