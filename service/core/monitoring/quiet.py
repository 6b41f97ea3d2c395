"""Finds new readings that are too quiet to believe, as when in/s were sent for mm/s.

With r = ln(reading / median) and s the scale of the site law's forecast, a group of n readings is
too quiet if its median r is under -max(ln LEAST_FACTOR, DEVIATIONS·s·√(ρ + (1 - ρ)/n)). The share
ρ of the variance is taken as common to the group, so that it does not average out. The groups are
each reading alone, each blast, and the whole upload.
"""

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.models.forecast import Forecast
from service.core.readings import ABOVE, EXACT, Readings

# Real logs, fed blast by blast, then have under 1% of their readings held.
DEVIATIONS = 3.5
# The smallest slip of a unit that lowers PPV is tenfold, and real ground does vary threefold.
LEAST_FACTOR = 3.0
_COMMON_SHARE = 0.5


def too_quiet(readings: Readings, forecast: Forecast) -> Mask:
    errors = np.log(readings.ppv_mm_s / forecast.median)
    # "Below 0.5" says at least this much, and an overload is no evidence of quiet ground.
    suspect: Mask = (errors < 0) & (readings.censoring != ABOVE)
    quiet: Mask = errors < _lowest(forecast.scale, 1)
    exact = np.flatnonzero(readings.censoring == EXACT)
    by_blast = exact[np.argsort(readings.blast[exact], kind="stable")]
    starts = np.flatnonzero(np.diff(readings.blast[by_blast])) + 1
    # A group's median is never under its least reading, which rules out most groups at once.
    low = errors < -np.log(LEAST_FACTOR)
    for group in [exact, *np.split(by_blast, starts)] if low.any() else []:
        if len(group) > 1 and low[group].any():
            lowest = _lowest(np.median(forecast.scale[group], keepdims=True), len(group))
            quiet[group] |= np.median(errors[group]) < lowest
    return quiet & suspect


def _lowest(scale: Floats, count: int) -> Floats:
    of_group = scale * np.sqrt(_COMMON_SHARE + (1 - _COMMON_SHARE) / count)
    lowest: Floats = -np.maximum(np.log(LEAST_FACTOR), DEVIATIONS * of_group)
    return lowest
