"""How much each hole may hold, so that every window of a blast is within every limit.

A hole's cap c_i is the largest charge per delay that all receptors allow at its place. With Q_i the
planned charges, the charges q_i that keep the most explosive solve the linear programme

    maximise Σ q_i   subject to   0 ≤ q_i ≤ Q_i   and   Σ_{i in w} q_i ≤ min_{i in w} c_i

for every window w. Windows are runs of holes in firing order, so filling each hole in turn as far
as it will go is optimal. That empties some holes, though, and an empty hole breaks no rock. So each
hole first gets as much of an even share as `TOLERANCE` can pay for, and only the rest is filled.
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.blasting.delays import Windows, argmin_in_ranges, windows_around
from service.core.blasting.inversion import UpperBound, max_charge
from service.core.readings import Inputs

TOLERANCE = 0.03
"""What evenness may cost, as a share both of the most that can stay and the least that must go."""

_HALVINGS = 5
_RUNGS = 24
_SLACK = 1 + 1e-6  # Wider than the error of `max_charge`.
_MILLIGRAM = 1e-6


def lower_caps(
    caps_kg: Floats, bound: UpperBound, points: Inputs, limits: Floats, distance_m: Floats
) -> tuple[Floats, Ints]:
    """Lower each hole's cap to what every point allows, and say which point did so, or else -1.

    `distance_m` has a row for each point and a column for each hole. Inverting the bound for every
    pair would be slow. So it is inverted on a ladder of distances for each point, which brackets
    every pair, and then only for the point that turns out to govern each hole.
    """
    floor_kg, ceiling_kg = _brackets(bound, points, limits, distance_m)
    lowest_ceiling_kg = _SLACK * ceiling_kg.min(axis=0)
    governs = np.where(lowest_ceiling_kg < caps_kg, ceiling_kg.argmin(axis=0), -1)
    caps_kg = np.minimum(caps_kg, lowest_ceiling_kg)
    point, hole = np.nonzero(floor_kg < caps_kg)
    while len(point):
        pairs = replace(
            points.take(point), distance_m=distance_m[point, hole], charge_kg=caps_kg[hole]
        )
        share = bound(pairs) / limits[point]
        over = np.flatnonzero(share > 1)
        if not len(over):
            break
        over = over[np.argsort(-share[over], kind="stable")]
        _, places = np.unique(hole[over], return_index=True)
        worst, others = over[places], np.delete(over, places)
        allowed_kg = max_charge(bound, pairs.take(worst), limits[point[worst]])
        caps_kg[hole[worst]] = np.nan_to_num(allowed_kg)
        governs[hole[worst]] = point[worst]
        others = others[floor_kg[point[others], hole[others]] < caps_kg[hole[others]]]
        point, hole = point[others], hole[others]
    return caps_kg, governs


def _brackets(
    bound: UpperBound, points: Inputs, limits: Floats, distance_m: Floats
) -> tuple[Floats, Floats]:
    """For each pair, the charges allowed at the rungs just nearer and just further."""
    rungs = min(_RUNGS, distance_m.shape[1] + 1)
    ladders = np.geomspace(distance_m.min(axis=1), distance_m.max(axis=1), rungs, axis=1)
    point = np.arange(len(points)).repeat(rungs)
    rows = replace(points.take(point), distance_m=ladders.ravel())
    allowed_kg = np.nan_to_num(max_charge(bound, rows, limits[point])).reshape(ladders.shape)
    further = np.array(list(map(np.searchsorted, ladders, distance_m))).clip(1, rungs - 1)
    floor_kg, ceiling_kg = (np.take_along_axis(allowed_kg, further - at, axis=1) for at in (1, 0))
    return floor_kg, ceiling_kg


def lighten(windows: Windows, charge_kg: Floats, caps_kg: Floats) -> Floats:
    """The charge that each hole may keep: its own, or else a whole number of grams."""
    room_kg = caps_kg[windows.lowest(caps_kg)]
    failing = windows.charge_kg > room_kg
    if not failing.any():
        return charge_kg
    planned = charge_kg[windows.order].round(6)
    room = np.maximum(room_kg[failing] - _MILLIGRAM, 0)
    runs = _Runs(windows.first[failing], windows.stop[failing], room)
    kept = _evenly(runs, planned)[windows.order.argsort()]
    is_whole = kept > charge_kg.round(6) - _MILLIGRAM / 100
    return np.where(is_whole, charge_kg, np.floor(np.maximum(kept, 0) * 1000) / 1000)


@dataclass(frozen=True, slots=True)
class _Runs:
    """Runs of holes in firing order, each with the mass that it has room for."""

    first: Ints
    stop: Ints
    room: Floats

    def sums(self, charges: Floats) -> Floats:
        before: Floats = np.append(0, charges.cumsum())
        return before[self.stop] - before[self.first]

    def after(self, charges: Floats) -> Self:
        return replace(self, room=np.maximum(self.room - self.sums(charges), 0))

    def mirrored(self, holes: int) -> Self:
        return type(self)(holes - self.stop[::-1], holes - self.first[::-1], self.room[::-1])


def _evenly(runs: _Runs, planned: Floats) -> Floats:
    # A hole's even share is that of the run which must lose the most.
    since, until = windows_around(runs.first, runs.stop, len(planned))
    in_a_run = since < until
    ratios = runs.room / runs.sums(planned)
    even = planned.copy()
    even[in_a_run] *= ratios[argmin_in_ranges(ratios, since[in_a_run], until[in_a_run])]

    # Runs that overlap form a chain, and each chain is settled by itself.
    opens_chain = runs.first >= np.append(0, runs.stop[:-1])
    chain = np.searchsorted(runs.first[opens_chain], np.arange(len(planned)), side="right")

    def total(charges: Floats) -> Floats:
        return np.bincount(chain, charges * in_a_run).astype(float)

    def filled(base: Floats) -> Floats:
        return base + _fill(runs.after(base), planned - base)

    best = total(_fill(runs, planned))
    enough = best - TOLERANCE * np.minimum(best, total(planned) - best)
    evenness = (total(filled(even)) >= enough).astype(float)
    for halving in range(1, _HALVINGS + 1):
        tried = np.minimum(evenness + 0.5**halving, 1)
        evenness = np.where(total(filled(tried[chain] * even)) >= enough, tried, evenness)

    # Filling from either end is optimal, and so is their mean, which favours neither.
    base = evenness[chain] * even
    backwards = _fill(runs.after(base).mirrored(len(base)), (planned - base)[::-1])[::-1]
    kept: Floats = (filled(base) + base + backwards) / 2
    return kept


def _fill(runs: _Runs, wanted: Floats) -> Floats:
    """Give each hole in turn all that it wants, or all that its runs still have room for."""
    runs_by_first = zip(runs.first.tolist(), runs.room.tolist(), runs.stop.tolist(), strict=True)
    opening = {first: (room, stop) for first, room, stop in runs_by_first}
    # The open runs that may yet bind, each as the running total that fills it: lowest first.
    binding: deque[tuple[float, int]] = deque()
    given, total = [], 0.0
    for hole, charge in enumerate(wanted.tolist()):
        if binding and binding[0][1] == hole:
            binding.popleft()
        if hole in opening:
            room, stop = opening[hole]
            while binding and binding[-1][0] >= total + room:
                binding.pop()
            binding.append((total + room, stop))
        given.append(min(charge, binding[0][0] - total) if binding else charge)
        total += given[-1]
    return np.array(given)
