"""A model's answer: a median, and the scatter of ln PPV around it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import methodcaller
from typing import Protocol

import numpy as np
from scipy.special import stdtr, stdtrit

from service.core.arrays import Floats, Mask
from service.core.errors import Refusal

DEFAULT_CONFIDENCE = 0.95
MAX_CONFIDENCE = 0.999

# Keeps answers finite and positive on absurd inputs. No real PPV comes near e^±200 mm/s.
_LOG_LIMIT = 200.0


def bounded_exp(values: Floats) -> Floats:
    return np.exp(np.maximum(np.minimum(values, _LOG_LIMIT), -_LOG_LIMIT))


class Distribution(Protocol):
    """The distribution of an error of ln PPV, in units of the forecast's scale."""

    def quantile(self, confidence: float) -> float: ...

    def tail(self, errors: Floats) -> Floats:
        """The probability of a larger error."""


@dataclass(frozen=True, slots=True)
class StudentT:
    freedom: float

    def quantile(self, confidence: float) -> float:
        return _t_quantile(self.freedom, confidence)

    def tail(self, errors: Floats) -> Floats:
        return np.asarray(stdtr(self.freedom, -errors), dtype=float)


@lru_cache(maxsize=1024)
def _t_quantile(freedom: float, confidence: float) -> float:
    return float(stdtrit(freedom, confidence))


@dataclass(frozen=True, slots=True)
class Floor:
    """On some rows, an answer is at least the lowest of these forecasts for those rows."""

    rows: Mask
    forecasts: tuple["Forecast", ...]

    def under(self, values: Floats, value_of: Callable[["Forecast"], Floats]) -> Floats:
        raised = values.copy()
        lowest = np.minimum.reduce([value_of(each) for each in self.forecasts])
        raised[self.rows] = np.maximum(values[self.rows], lowest)
        return raised

    def widened(self, share: float) -> "Floor":
        return Floor(self.rows, tuple(each.widened(share) for each in self.forecasts))


@dataclass(frozen=True, slots=True)
class Forecast:
    median: Floats
    """In mm/s. Only a `paper` model can give zero or less."""
    scale: Floats
    distribution: Distribution
    method: str
    """How the upper bound is found."""
    law_scatter: float | None = None
    """The standard deviation of ln PPV about the line, if this is a law's forecast."""
    floors: tuple[Floor, ...] = ()
    centre: Floats | None = None
    """What `scale` is measured around, if a floor has raised the median."""
    ramp: Floats | float = 0.0
    """A further deviation that grows outside the data. It adds to `scale` in quadrature."""

    def upper(self, confidence: float = DEFAULT_CONFIDENCE) -> Floats:
        centre = self.median if self.centre is None else self.centre
        margin = self.distribution.quantile(confidence) * np.hypot(self.scale, self.ramp)
        upper = centre * bounded_exp(margin)
        for floor in self.floors:
            upper = floor.under(upper, methodcaller("upper", confidence))
        return upper

    def widened(self, share: float) -> "Forecast":
        """The same median, with the margin in ln PPV larger by this share.

        The ramp stays as it is. Made steeper, it could outrun the median's fall.
        """
        if not share:
            return self
        scatter = self.law_scatter and self.law_scatter * (1 + share)
        floors = tuple(floor.widened(share) for floor in self.floors)
        return replace(self, scale=self.scale * (1 + share), law_scatter=scatter, floors=floors)

    def exceedance(self, limit_mm_s: Floats | float) -> Floats:
        """The probability of a reading above the limit."""
        centre = self.median if self.centre is None else self.centre
        errors = np.log(limit_mm_s) - np.log(np.maximum(centre, np.finfo(float).tiny))
        chance = self.distribution.tail(errors / np.hypot(self.scale, self.ramp))
        for floor in self.floors:
            limits = np.broadcast_to(limit_mm_s, chance.shape)[floor.rows]
            chance = floor.under(chance, methodcaller("exceedance", limits))
        return chance

    def two_sigma(self) -> Floats:
        """The line that the US regulator's spreadsheet draws."""
        if self.law_scatter is None:
            raise Refusal("not_a_law", "Only a law has a two-sigma line. Leave out `bound`.")
        return self.median * float(np.exp(2 * self.law_scatter))
