"""Charge per delay from a firing pattern, and the window that matters most at each point.

A window opens when a hole fires and takes in every hole that may fire less than `window_ms` later.
With s the standard deviation of a detonator's time, holes i and j share a window if

    t_j - t_i < window_ms + (s_i + s_j)/√2

The last term is about one standard deviation of their gap, so holes count together once they have
one chance in six of firing within the window. A window's whole mass is placed at its hole nearest
to the point.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from service.core.arrays import Floats, Ints

WINDOW_MS = 8.0

# Pyrotechnic delays scatter by 1 to 4% of their time (Blair, Fragblast 9). Neighbouring holes share
# most of the surface line, so what parts them is the delay in the hole, seldom over 500 ms.
USUAL_SCATTER_SHARE = 0.01
USUAL_SCATTER_RANGE_MS = (0.5, 5.0)

Level = Callable[[Ints, Floats, Floats], Floats]
"""A level from the index of a point, a distance and a charge. It must be monotone in both."""


@dataclass(frozen=True, slots=True)
class Timing:
    """With neither kind of scatter given, the usual one of pyrotechnic detonators applies."""

    window_ms: float = WINDOW_MS
    scatter_ms: float | None = None
    scatter_percent: float | None = None

    def scatter(self, time_ms: Floats) -> Floats:
        """The standard deviation of each firing time."""
        delay_ms = time_ms - min(time_ms.min(), 0)
        if self.scatter_ms is None and self.scatter_percent is None:
            return np.clip(USUAL_SCATTER_SHARE * delay_ms, *USUAL_SCATTER_RANGE_MS)
        return np.hypot(self.scatter_ms or 0, (self.scatter_percent or 0) / 100 * delay_ms)


NOMINAL = Timing(scatter_ms=0)
"""The rule by which logs and regulations count the charge per delay."""


@dataclass(frozen=True, slots=True)
class Windows:
    """Every window that is not part of a longer one, in order of time.

    Window w holds the holes `order[first[w]:stop[w]]`, and both `first` and `stop` rise with w.
    """

    order: Ints
    first: Ints
    stop: Ints
    start_ms: Floats
    charge_kg: Floats
    heaviest: Ints
    """For each hole, the heaviest window that it is part of."""

    def holes(self, window: int) -> list[int]:
        return sorted(self.order[self.first[window] : self.stop[window]].tolist())

    def lowest(self, values: Floats) -> Ints:
        """For each window, its hole with the lowest of these values."""
        return self.order[argmin_in_ranges(values[self.order], self.first, self.stop)]


def find_windows(time_ms: Floats, charge_kg: Floats, timing: Timing) -> Windows:
    order = np.argsort(time_ms, kind="stable")
    time_ms = time_ms[order]
    play_ms = timing.scatter(time_ms) / np.sqrt(2)
    # Whole microseconds, because 8.1 - 0.1 is less than 8 in floats.
    earliest, latest = (np.rint(1000 * (time_ms + side * play_ms)) for side in (-1, 1))
    stop = np.searchsorted(earliest, latest + round(1000 * timing.window_ms))
    stop, first = np.unique(stop, return_index=True)
    # Whole milligrams, so that windows of equal mass come out equal.
    fired_mg = np.append(0, np.rint(charge_kg[order] * 1e6).astype(np.int64).cumsum())
    mass_kg = (fired_mg[stop] - fired_mg[first]) / 1e6
    heaviest = np.empty_like(order)
    heaviest[order] = argmin_in_ranges(-mass_kg, *windows_around(first, stop, len(order)))
    return Windows(order, first, stop, time_ms[first], mass_kg, heaviest)


def windows_around(first: Ints, stop: Ints, holes: int) -> tuple[Ints, Ints]:
    """For each hole in firing order, the range of these windows that it is part of."""
    rank = np.arange(holes)
    return np.searchsorted(stop, rank, side="right"), np.searchsorted(first, rank, side="right")


def argmin_in_ranges(values: Floats, first: Ints, stop: Ints) -> Ints:
    """The place of the first lowest value in each `values[first:stop]`."""
    ascending = np.argsort(values, kind="stable")
    ranks = np.append(ascending.argsort(), 0)  # The extra one lets a range stop at the end.
    return ascending[np.minimum.reduceat(ranks, np.column_stack([first, stop]).ravel())[::2]]


def governing_holes(distance_m: Floats, charge_kg: Floats, level: Level) -> Ints:
    """For each point, the hole whose heaviest window gives the highest level.

    `distance_m` has a row for each point and a column for each hole, and `charge_kg` is the mass of
    each hole's heaviest window. A hole is tried only if every heavier one is further away.
    """
    order = np.argsort(-charge_kg, kind="stable")
    starts = np.flatnonzero(np.diff(charge_kg[order], prepend=np.inf))
    masses = charge_kg[order][starts]
    nearest = np.minimum.reduceat(distance_m.take(order, axis=1), starts, axis=1)
    contends = np.diff(np.minimum.accumulate(nearest, axis=1), prepend=np.inf) < 0
    point, mass = np.nonzero(contends)
    levels = np.full(nearest.shape, -np.inf)
    levels[point, mass] = level(point, nearest[point, mass], masses[mass])
    winning, groups = levels.argmax(axis=1), np.split(order, starts[1:])
    hole = np.empty(len(distance_m), dtype=np.intp)
    for won in np.unique(winning).tolist():
        points, holes = np.flatnonzero(winning == won), groups[won]
        hole[points] = holes[distance_m[np.ix_(points, holes)].argmin(axis=1)]
    return hole
