"""Holes as metric arrays, and the inputs that follow from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from service.core.arrays import Floats
from service.core.blasting.delays import NOMINAL, find_windows
from service.predictions.units import coordinates, each, metric
from service.sites.plan_schemas import Hole

_PER_HOLE = ["charge_per_hole_kg", "avg_charge_per_hole_kg"]


@dataclass(frozen=True, slots=True)
class Loading:
    holes: Floats
    """Rows of x, y and z."""
    charge_kg: Floats
    time_ms: Floats

    @classmethod
    def of(cls, holes: Sequence[Hole]) -> Self:
        table = np.array(each("holes", _row, holes))
        return cls(table[:, :3], table[:, 3], table[:, 4])

    def reloaded(self, charge_kg: Floats) -> Self:
        """With other charges, and without the holes that have none."""
        kept = charge_kg > 0
        return type(self)(self.holes[kept], charge_kg[kept], self.time_ms[kept])

    def charge_per_delay_kg(self) -> float:
        return float(find_windows(self.time_ms, self.charge_kg, NOMINAL).charge_kg.max())

    def features(self, in_use: Collection[str] = ()) -> dict[str, float]:
        """Under the names that logs use for them. `in_use` holds those of the site's own log."""
        count = len(np.unique(self.holes[:, 0].round(2) + 1j * self.holes[:, 1].round(2)))
        total_kg = round(float(self.charge_kg.sum()), 6)
        per_hole = [name for name in _PER_HOLE if name in in_use] or _PER_HOLE[:1]
        totals = {"n_holes": count, "total_charge_kg": total_kg}
        return totals | dict.fromkeys(per_hole, total_kg / count)


def _row(hole: Hole) -> tuple[float, float, float, float, float]:
    return *coordinates(hole), metric("charge", hole.charge_kg, hole.charge_lb, "lb"), hole.time_ms
