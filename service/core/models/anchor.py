"""The backbone of every anchored model: a power law, bent and shifted for each station."""

from collections import Counter
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray

from service.core.arrays import Floats, Ints, StoredFloats
from service.core.base import Record
from service.core.models.ground import GroundMap, average_maps
from service.core.models.laws import Law
from service.core.readings import Inputs

# Every station's ln PPV falls at least this fast with ln D.
LEAST_FALL = 0.3
# How far in ln D past its own readings a station's own slope is followed.
STATION_REACH = 0.3

_LN_D_LIMIT = 750.0  # Beyond the logarithm of any float.
_ROW_LENGTH = 2048.0


class Anchor(Record):
    """ln PPV = a·ln W - b·ln D + level(station, ln D).

    The level is linear between the knots and flat beyond them, where the power law carries on.
    """

    charge_exponent: float
    distance_exponent: float
    stations: list[str]
    knots: StoredFloats
    """Ascending values of ln D. Row 0 serves unknown stations; then each station has a row."""
    levels: StoredFloats
    """The level at each knot."""
    station_variance: float
    """Of an unknown station's true level around row 0."""
    measured: StoredFloats | None = None
    """Each station's nearest and farthest reading, in metres. Format 1 has none."""
    ground: GroundMap | None = None
    """With it, one more row serves unknown stations whose position is given."""

    @cached_property
    def spans(self) -> Floats:
        """The distances for which each row has evidence. Row 0 claims no discount, so any."""
        measured = self._measured_from_knots() if self.measured is None else self.measured
        return np.vstack([[0, np.inf], measured.reshape(-1, 2)])

    def _measured_from_knots(self) -> Floats:
        """Besides the knots that all rows share, each has two at the ends of its own slope."""
        rows = self.knots.tolist()
        shared = Counter(set(rows[0]).intersection(*rows))
        spans = []
        for knots in rows[1:]:
            own = sorted((Counter(knots) - shared).elements())
            low, high = (own[0], own[-1]) if len(own) > 1 else (knots[0], knots[-1])
            # An end that was cut short at the site's own has lost its reach.
            low += STATION_REACH * (low > knots[0])
            high -= STATION_REACH * (high < knots[-1])
            spans.append(sorted((low, high)))
        return np.exp(spans)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.stations, start=1)}

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        """All the rows end to end along one axis, so that one interpolation serves them all."""
        knots = np.pad(self.knots, [(0, 0), (1, 1)], constant_values=(-_LN_D_LIMIT, _LN_D_LIMIT))
        offsets = _ROW_LENGTH * np.arange(len(knots))[:, None]
        return (knots + offsets).ravel(), np.pad(self.levels, [(0, 0), (1, 1)], "edge").ravel()

    def changed(self, **fields: object) -> Self:
        """A copy that shares none of the cached tables, as `model_copy` would."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(kept | fields)

    def station_rows(self, names: NDArray[np.object_]) -> Ints:
        return np.fromiter(map(self._rows.get, names.tolist(), repeat(0)), np.intp, len(names))

    def log_median(self, inputs: Inputs) -> Floats:
        ln_d = np.log(inputs.distance_m)
        row = self.station_rows(inputs.station)
        log_median = self.charge_exponent * np.log(inputs.charge_kg) - self.distance_exponent * ln_d
        if self.ground and inputs.positions is not None:
            placed = self.ground.covers(inputs)
            row[placed & (row == 0)] = len(self.stations) + 1
            log_median[placed] += self.ground.level(inputs.positions[placed], row[placed])
        level: Floats = np.interp(ln_d + _ROW_LENGTH * row, *self._line)
        return log_median + level

    def evidence(self, inputs: Inputs) -> tuple[Floats, Floats | None]:
        """The distances that each row's place was read at, itself or through its neighbours.

        Then, if positions count, the variance that its neighbours take from an unknown place.
        """
        row = self.station_rows(inputs.station)
        spans = self.spans[row]
        if not self.ground or inputs.positions is None:
            return spans, None
        borrows, explained = self.ground.covers(inputs) & (row == 0), np.zeros(len(row))
        spans[borrows], explained[borrows] = self.ground.evidence(inputs.positions[borrows])
        return spans, explained

    @property
    def gentlest_fall(self) -> float:
        """The least rate at which ln PPV falls with ln D, at any station and distance."""
        rise = np.diff(self.levels) / np.maximum(np.diff(self.knots), 1e-6)
        return self.distance_exponent - float(rise.max(initial=0))

    def falling(self) -> Self:
        """The nearby anchor that falls by at least `LEAST_FALL` everywhere."""
        allowed_rise = (self.distance_exponent - LEAST_FALL) * self.knots
        excess = self.levels - allowed_rise
        below = np.minimum.accumulate(excess, axis=1)
        above = np.maximum.accumulate(excess[:, ::-1], axis=1)[:, ::-1]
        return self.changed(levels=(below + above) / 2 + allowed_rise)

    def with_law(self, law: Law) -> Self:
        """A power law, in the shape of this anchor so that the two can be averaged."""
        update = {
            "charge_exponent": law.charge_exponent,
            "distance_exponent": law.distance_exponent,
            "levels": np.full_like(self.levels, law.weights[0]),
            "ground": None,
        }
        return self.changed(**update)


def average(anchors: list[Anchor], weights: Floats) -> Anchor:
    """The weighted mean of anchors that share their stations and knots."""
    maps = [anchor.ground for anchor in anchors if anchor.ground]
    mapped = np.array([anchor.ground is not None for anchor in anchors])
    return anchors[-1].changed(
        charge_exponent=weights @ [anchor.charge_exponent for anchor in anchors],
        distance_exponent=weights @ [anchor.distance_exponent for anchor in anchors],
        levels=np.tensordot(weights, [anchor.levels for anchor in anchors], 1),
        ground=average_maps(maps, weights[mapped]) if maps else None,
    )
