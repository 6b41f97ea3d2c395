"""A cautious dominant frequency for each distance, from a site's own readings.

Limits rise with frequency, so the cautious one is low: the 5% quantile of the readings taken at
like distances. Frequency falls with distance, so further readings may stand in for nearer ones,
but never the other way round.
"""

import math
from bisect import bisect_left
from typing import Self

import numpy as np
from scipy.special import stdtrit

from service.core.arrays import Floats
from service.core.base import Record

ASSUMED_FREQUENCY_HZ = 2.0
"""For want of readings. At a large mine, half of all readings can lie under 4 Hz."""

QUANTILE = 0.05
_ENOUGH = 20  # The fewest readings that reach down to that quantile.
_FEWEST = 5
_BAND = 1.25
_NEARER, _FURTHER = 1.5, 2.0  # Like distances lie within these factors.


class Frequencies(Record):
    """Bands of distance, nearest first. The last ends where the readings stop being enough."""

    up_to_m: tuple[float, ...] = ()
    frequency_hz: tuple[float, ...] = ()
    beyond_hz: float = ASSUMED_FREQUENCY_HZ

    @classmethod
    def of(cls, distance_m: Floats, frequency_hz: Floats) -> Self:
        """`frequency_hz` is NaN where none was measured."""
        order = np.argsort(distance_m)
        order = order[frequency_hz[order] > 0]
        if not len(order):
            return cls()
        distance_m, frequency_hz = distance_m[order], frequency_hz[order]
        count = math.ceil(math.log(distance_m[-1] / distance_m[0], _BAND)) + 1
        bands = {}
        for edge_m in np.geomspace(distance_m[0], distance_m[-1], count).tolist():
            sample = frequency_hz[_like(distance_m, edge_m)]
            if len(sample) < _FEWEST:
                break
            bands[edge_m] = _low_quantile(sample)
        # The last sample is that of the furthest readings, or of all where they are few.
        beyond_hz = min(ASSUMED_FREQUENCY_HZ, _low_quantile(sample))
        return cls(up_to_m=tuple(bands), frequency_hz=tuple(bands.values()), beyond_hz=beyond_hz)

    def lowest(self, near_m: float, far_m: float) -> tuple[float, bool]:
        """The frequency to design to over these distances, and whether readings gave it."""
        first, last = bisect_left(self.up_to_m, near_m), bisect_left(self.up_to_m, far_m)
        bands = [*self.frequency_hz, self.beyond_hz]
        return min(bands[first : last + 1]), last < len(self.up_to_m)


def _like(ascending_m: Floats, distance_m: float) -> slice:
    """The readings at like distances, and as many further ones as make them enough."""
    first, reached = np.searchsorted(ascending_m, [distance_m / _NEARER, distance_m])
    stop = np.searchsorted(ascending_m, distance_m * _FURTHER, side="right")
    if stop == reached:  # It lies in a gap, where the nearer readings say nothing.
        first = reached
    return slice(first, max(stop, first + _ENOUGH))


def _low_quantile(sample: Floats) -> float:
    if len(sample) >= _ENOUGH:
        return float(np.quantile(sample, QUANTILE, method="median_unbiased"))
    lowest = float(sample.min())
    if len(sample) < _FEWEST:
        return lowest
    # The t prediction bound of ln f, which can reach below the lowest reading.
    logs, count = np.log(sample), len(sample)
    margin = stdtrit(count - 1, QUANTILE) * logs.std(ddof=1) * math.sqrt(1 + 1 / count)
    return min(lowest, max(math.exp(logs.mean() + margin), ASSUMED_FREQUENCY_HZ))
