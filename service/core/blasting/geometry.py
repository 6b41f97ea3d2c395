"""Distance from positions, measured as a site's log measures it.

A height can only lengthen a distance, and so raise a charge. It therefore counts only where it is
believable. Elsewhere the distance in plan, which is the shorter, takes the place of the slant.
"""

from typing import Literal, Self

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.base import Record

LEAST_DISTANCE_M = 0.1
"""No law holds this close, and at zero it has no value."""

# Few pits or hillsides are deeper. A greater height is likelier a wrong datum or unit.
_MOST_RELIEF_M = 500.0
# A height of exactly 0 beside one above this is a blank that was filled in.
_LEAST_ELEVATION_M = 50.0
# Deeper tunnels seldom trouble the surface.
_MOST_COVER_M = 100.0
_HEADROOM = 1.25
# Logs round their distances to about this.
_ROUNDING_M = 1.0


class Geometry(Record):
    """What a site's log shows of its distances. The defaults are for a site that has none."""

    measure: Literal["plan", "slant"] | None = None
    greatest_height_m: float = 0.0
    """The most that a blast and a station differed in height, where the distance allowed for it."""
    has_zero_heights: bool = False
    nearest_m: float | None = None

    @classmethod
    def of(cls, distance_m: Floats, positions: Floats | None) -> Self:
        """`positions` has a row of the blast's x, y and z and then the station's."""
        nearest_m = float(distance_m.min())
        if positions is None:
            return cls(nearest_m=nearest_m)
        plan, rise = _offsets(positions[:, :3], positions[:, 3:])
        slant = np.hypot(plan, rise)
        telling = slant - plan > _ROUNDING_M
        by_slant = telling & (np.abs(distance_m - slant) < np.abs(distance_m - plan))
        if by_slant.sum() > telling.sum() / 2:
            return cls(
                measure="slant",
                greatest_height_m=float(np.abs(rise[by_slant]).max()),
                has_zero_heights=bool((positions[by_slant, 2::3] == 0).any()),
                nearest_m=nearest_m,
            )
        without_heights = np.isnan(rise) & (np.abs(distance_m - plan) <= _ROUNDING_M)
        in_plan = telling.any() or without_heights.sum() > np.isfinite(plan).sum() / 2
        return cls(measure="plan" if in_plan else None, nearest_m=nearest_m)

    def for_readings(self) -> Self:
        """A reading put too far away can only raise the law, so its heights get more trust."""
        greatest_m = max(self.greatest_height_m, _MOST_RELIEF_M / _HEADROOM)
        return self.model_copy(update={"greatest_height_m": greatest_m})

    def distances(
        self, blast: Floats, station: Floats, underground: bool = False
    ) -> tuple[Floats, Mask]:
        """The distances, and where a height was not believed.

        The last axis of each array is x, y and z, with NaN for a height that is not known. The
        other axes broadcast. `underground` is the caller's word that every height is right.
        """
        plan, rise = _offsets(blast, station)
        doubted = np.zeros(plan.shape, dtype=bool)
        if self.measure == "plan" or np.isnan(rise).all():
            return np.maximum(plan, LEAST_DISTANCE_M), doubted
        slant = np.sqrt(plan**2 + rise**2)
        if not underground:
            believed = self._believes(blast[..., 2], station[..., 2], plan, slant)
            doubted = np.isfinite(rise) & ~believed
        return np.where(doubted, plan, np.fmax(slant, plan)).clip(LEAST_DISTANCE_M), doubted

    def _believes(self, blast_z: Floats, station_z: Floats, plan: Floats, slant: Floats) -> Mask:
        rise = station_z - blast_z
        measured_m = _HEADROOM * self.greatest_height_m
        believed: Mask = np.abs(rise) <= np.maximum(np.minimum(plan, _MOST_RELIEF_M), measured_m)
        if self.nearest_m is not None:
            # A tunnel: a blast not far below, at a site that has taken readings about as close.
            is_below = (blast_z != 0) & (rise > 0) & (rise <= _MOST_COVER_M)
            believed |= is_below & (self.nearest_m <= 2 * slant)
        if not self.has_zero_heights:
            believed &= (blast_z * station_z != 0) | (blast_z + station_z <= _LEAST_ELEVATION_M)
        return believed


def _offsets(blast: Floats, station: Floats) -> tuple[Floats, Floats]:
    """The distance in plan, and the station's height above the blast."""
    east, north, rise = (station[..., axis] - blast[..., axis] for axis in range(3))
    return np.sqrt(east**2 + north**2), rise
