"""The backbone of every anchored model: a power law, bent and shifted for each station."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from service.core.arrays import Floats, Ints, StoredFloats
from service.core.models.laws import Law
from service.core.readings import Inputs
from service.core.records import Record

# Every station's ln PPV falls at least this fast with ln D.
LEAST_FALL = 0.3


class Anchor(Record):
    """ln PPV = a·ln W - b·ln D + level(station, ln D).

    The level is linear between the knots and flat beyond them, where the power law carries on.
    """

    charge_exponent: float
    distance_exponent: float
    stations: list[str]
    knots: StoredFloats
    """Values of ln D, ascending."""
    levels: StoredFloats
    """A column for each knot. Row 0 serves unknown stations; then comes a row for each station."""
    station_variance: float
    """Of an unknown station's true level around row 0."""

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.stations, start=1)}

    @cached_property
    def _positions(self) -> tuple[Floats, Floats]:
        return np.arange(float(len(self.knots))), np.arange(float(self.levels.size))

    def station_rows(self, names: NDArray[np.object_]) -> Ints:
        rows = self._rows
        return np.array([rows.get(name, 0) for name in names.tolist()], dtype=np.intp)

    def log_median(self, inputs: Inputs) -> Floats:
        ln_d = np.log(inputs.distance_m)
        along_row, along_table = self._positions
        position = np.interp(ln_d, self.knots, along_row)
        position += self.station_rows(inputs.station) * len(along_row)
        level: Floats = np.interp(position, along_table, self.levels.ravel())
        power = self.charge_exponent * np.log(inputs.charge_kg) - self.distance_exponent * ln_d
        return level + power

    @property
    def gentlest_fall(self) -> float:
        """The least rate at which ln PPV falls with ln D, at any station and distance."""
        rise = np.diff(self.levels) / np.diff(self.knots)
        return self.distance_exponent - float(rise.max(initial=0))

    def falling(self) -> Self:
        """The nearby anchor that falls by at least `LEAST_FALL` everywhere."""
        allowed_rise = (self.distance_exponent - LEAST_FALL) * self.knots
        excess = self.levels - allowed_rise
        below = np.minimum.accumulate(excess, axis=1)
        above = np.maximum.accumulate(excess[:, ::-1], axis=1)[:, ::-1]
        return self.model_copy(update={"levels": (below + above) / 2 + allowed_rise})

    def with_law(self, law: Law) -> Self:
        """A power law, in the shape of this anchor so that the two can be averaged."""
        update = {
            "charge_exponent": law.charge_exponent,
            "distance_exponent": law.distance_exponent,
            "levels": np.full_like(self.levels, law.weights[0]),
        }
        return self.model_copy(update=update)


def average(anchors: list[Anchor], weights: Floats) -> Anchor:
    """The weighted mean of anchors that share their stations and knots."""
    fields = ("charge_exponent", "distance_exponent", "levels")
    update = {
        field: np.average([getattr(anchor, field) for anchor in anchors], axis=0, weights=weights)
        for field in fields
    }
    return Anchor.model_validate(anchors[-1].model_dump() | update)
