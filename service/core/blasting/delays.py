"""Charge per delay from a firing pattern, and the window that matters most at each point.

A window opens when a hole fires and takes in every hole that fires less than 8 ms later: holes
exactly 8 ms apart are separate. Its whole mass is placed at its hole nearest to the point.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from service.core.arrays import Floats, Ints

WINDOW_MS = 8
_PAIRS_AT_ONCE = 50_000

Level = Callable[[Ints, Floats, Floats], Floats]
"""PPV from the index of a point, a distance and a charge. It must be monotone in both."""


@dataclass(frozen=True, slots=True)
class Windows:
    """For each hole, the heaviest window that it is part of."""

    start_ms: Floats
    charge_kg: Floats
    order: Ints
    """The holes in firing order."""
    first: Ints
    stop: Ints

    def holes(self, hole: int) -> list[int]:
        """The holes that share this hole's window."""
        return sorted(self.order[self.first[hole] : self.stop[hole]].tolist())


@dataclass(frozen=True, slots=True)
class Governing:
    """For each point, the hole whose window gives the highest level."""

    hole: Ints
    distance_m: Floats
    nearest_m: Floats
    """The distance of the nearest hole of all."""


def heaviest_windows(time_ms: Floats, charge_kg: Floats) -> Windows:
    order = np.argsort(time_ms, kind="stable")
    # Whole microseconds, because 8.1 - 0.1 is less than 8 in floats.
    time_us = np.rint(time_ms[order] * 1000).astype(np.int64)
    first = np.searchsorted(time_us, time_us)
    stop = np.searchsorted(time_us, time_us + WINDOW_MS * 1000)
    # Whole milligrams, so that windows of equal mass come out equal.
    fired_mg = np.append(0, np.rint(charge_kg[order] * 1e6).astype(np.int64).cumsum())
    mass = (fired_mg[stop] - fired_mg[first]) / 1e6
    earliest = np.searchsorted(stop, np.arange(len(order)), side="right")
    heaviest = np.empty_like(order)
    heaviest[order] = [
        since + mass[since : rank + 1].argmax() for rank, since in enumerate(earliest.tolist())
    ]
    return Windows(time_ms[order][heaviest], mass[heaviest], order, first[heaviest], stop[heaviest])


def governing_holes(
    holes: Floats, charge_kg: Floats, points: Floats, level: Level, least_m: float
) -> Governing:
    """Find what governs at each point. `charge_kg` is the mass of each hole's heaviest window.

    `holes` and `points` are rows of x, y and z. A height of NaN makes the distance horizontal,
    which is the shorter. Distances under `least_m` count as `least_m`.
    """
    highest = np.full(len(points), -np.inf)
    found = Governing(
        np.zeros(len(points), dtype=np.intp), np.empty(len(points)), np.full(len(points), np.inf)
    )
    for point, hole, squared in _in_batches(_contenders(holes, charge_kg, points)):
        distance_m = np.maximum(np.sqrt(squared), least_m)
        levels = level(point, distance_m, charge_kg[hole])
        np.maximum.at(highest, point, levels)
        np.minimum.at(found.nearest_m, point, distance_m)
        wins = levels == highest[point]
        found.hole[point[wins]] = hole[wins]
        found.distance_m[point[wins]] = distance_m[wins]
    return found


_Pairs = tuple[Ints, Ints, Floats]


def _contenders(holes: Floats, charge_kg: Floats, points: Floats) -> Iterator[_Pairs]:
    """Pairs of a point and a hole, less those where another hole is both as near and as heavy."""
    x, y, z = np.ascontiguousarray(points.T)
    has_heights = not np.isnan(z).all()
    nearest = np.full(len(points), np.inf)
    closest = np.zeros(len(points), dtype=np.intp)
    for mass in np.unique(charge_kg)[::-1]:
        before = nearest.copy()
        for hole in np.flatnonzero(charge_kg == mass):
            squared = (x - holes[hole, 0]) ** 2 + (y - holes[hole, 1]) ** 2
            if has_heights:
                squared += np.fmax((z - holes[hole, 2]) ** 2, 0)
            np.putmask(closest, squared < nearest, hole)
            np.minimum(nearest, squared, out=nearest)
        point = np.flatnonzero(nearest < before)
        yield point, closest[point], nearest[point]


def _in_batches(groups: Iterator[_Pairs]) -> Iterator[_Pairs]:
    """Join small groups, since a model costs as much for one row as for hundreds."""
    held: list[_Pairs] = []
    size = 0
    for group in groups:
        if size >= _PAIRS_AT_ONCE and len(group[0]):
            yield _joined(held)
            held, size = [], 0
        held.append(group)
        size += len(group[0])
    yield _joined(held)


def _joined(groups: list[_Pairs]) -> _Pairs:
    point, hole, squared = zip(*groups, strict=True)
    return np.concatenate(point), np.concatenate(hole), np.concatenate(squared)
