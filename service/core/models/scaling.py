"""Turns named inputs into the columns that a learner sees. Always fitted on training rows alone."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from service.core.arrays import Floats, Mask, StoredFloats
from service.core.base import Record

# How far past its measured range an input keeps acting, in widths of that range.
REACH = 1.0
# These keep the columns finite whatever an input holds.
_SMALLEST, _LARGEST = 1e-30, 1e30


class Scale(Record):
    """One input's way to a column: clip, perhaps take the logarithm, shift and divide."""

    logged: bool = False
    low: float = -_LARGEST
    high: float = _LARGEST
    centre: float
    spread: float
    stand_in: float
    """Takes the place of a missing value: the median of those measured."""

    @classmethod
    def standard(cls, values: Floats, reach: float = REACH) -> Self:
        """Mean 0 and deviation 1, in logs if all values are positive, saturating past `reach`."""
        known = _known(values)
        logged = bool(known.min() > _SMALLEST)
        x = np.log(known) if logged else known
        ends = np.array([x.min() - reach * np.ptp(x), x.max() + reach * np.ptp(x)])
        low, high = np.exp(ends) if logged else ends
        spread = x.std() if np.ptp(x) > _SMALLEST else 1.0
        median = np.median(known)
        return cls(
            logged=logged, low=low, high=high, centre=x.mean(), spread=spread, stand_in=median
        )

    @classmethod
    def min_max(cls, values: Floats) -> Self:
        known = _known(values)
        spread = np.ptp(known) if np.ptp(known) > _SMALLEST else 1.0
        return cls(centre=known.min(), spread=spread, stand_in=np.median(known))


def _known(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return known if len(known) else np.zeros(1)


class Scaling(Record):
    """Several inputs' scales, as arrays that treat all the columns at once."""

    names: list[str]
    table: StoredFloats
    """A row for each field of `Scale`, and a column for each name."""

    @classmethod
    def of(cls, scales: Mapping[str, Scale]) -> Self:
        fields = [
            [getattr(each, field) for each in scales.values()] for field in Scale.model_fields
        ]
        return cls(names=list(scales), table=np.array(fields, dtype=float))

    def take(self, columns: list[int]) -> Self:
        return type(self)(names=[self.names[n] for n in columns], table=self.table[:, columns])

    @cached_property
    def _rows(self) -> dict[str, Floats]:
        return dict(zip(Scale.model_fields, self.table, strict=True))

    @cached_property
    def _logged(self) -> Mask:
        return np.greater(self._rows["logged"], 0)

    @property
    def spreads(self) -> Floats:
        return self._rows["spread"]

    @cached_property
    def _measured(self) -> Floats:
        """The scaled ends of the values measured, for inputs that saturate `REACH` past them."""
        low, high = self.apply({name: self.table[1:3, n] for n, name in enumerate(self.names)})
        # The slack keeps a value that was measured inside, whatever the rounding.
        past = (high - low) * REACH / (1 + 2 * REACH) - 1e-12
        past[0] = 0  # Distance, which has no reach.
        return np.array([low + past, high - past])

    def within_measured(self, x: Floats) -> Floats:
        """Standardised columns, with each value outside its measured range at the edge."""
        low, high = self._measured
        inside: Floats = np.minimum(np.maximum(x, low), high)
        return inside

    def apply(self, columns: Mapping[str, Floats]) -> Floats:
        """The (rows, names) matrix."""
        rows = self._rows
        x = np.array([columns[name] for name in self.names], dtype=float).T
        np.copyto(x, rows["stand_in"], where=np.isnan(x))
        x = np.minimum(np.maximum(x, rows["low"]), rows["high"])
        np.log(x, out=x, where=self._logged)
        scaled: Floats = (x - rows["centre"]) / rows["spread"]
        return scaled
