"""The inverse questions: the largest charge and the least distance that keep a bound at a limit.

A bound must fall with distance and rise with charge. Nothing else is assumed of it, so one search
serves every model. Each answer is a point at which the bound was evaluated and met the limit.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from service.core.arrays import Floats
from service.core.readings import Inputs

UpperBound = Callable[[Inputs], Floats]

LEAST_CHARGE_KG, MOST_CHARGE_KG = 0.001, 1e6
LEAST_DISTANCE_M, MOST_DISTANCE_M = 0.01, 1e5

# The range is halved this many times in logs, which leaves an error under 1e-7.
_HALVINGS = 28
# Evaluating a bound at this many points costs little more than at one.
_POINTS_PER_ROUND = 256
# Covers the last bits by which a row's bound differs between batches, or after a change of units.
_MARGIN = 1 - 1e-9

_DOWN, _UP = Context(prec=5, rounding=ROUND_FLOOR), Context(prec=5, rounding=ROUND_CEILING)


def round_down(value: float) -> float:
    """To five significant figures."""
    return float(_DOWN.create_decimal(repr(float(value))))


def round_up(value: float) -> float:
    """To five significant figures."""
    return float(_UP.create_decimal(repr(float(value))))


def max_charge(bound: UpperBound, inputs: Inputs, limit_mm_s: Floats) -> Floats:
    """The largest charge for each row, or NaN where even the least is too much."""

    def vary(rows: Inputs, charge_kg: Floats) -> Floats:
        return bound(replace(rows, charge_kg=charge_kg))

    return _last_within(vary, inputs, limit_mm_s, LEAST_CHARGE_KG, MOST_CHARGE_KG)


def min_distance(bound: UpperBound, inputs: Inputs, limit_mm_s: Floats) -> Floats:
    """The least distance for each row, or NaN where even the greatest is too near."""

    def vary(rows: Inputs, distance_m: Floats) -> Floats:
        return bound(replace(rows, distance_m=distance_m))

    return _last_within(vary, inputs, limit_mm_s, MOST_DISTANCE_M, LEAST_DISTANCE_M)


def tied_to_law(bound: UpperBound, law: UpperBound, largest_kg: float) -> UpperBound:
    """The bound, raised where needed so that charges beyond those measured follow the site law.

    Up to `largest_kg` it is unchanged. Above, it is at least its own value at `largest_kg` times
    the law's rise from there, and at least its own value at `largest_kg` and the same scaled
    distance. So the allowed charge grows with the limit no faster than the law's does, and with
    distance no faster than its square.
    """

    def tied(inputs: Inputs) -> Floats:
        upper = bound(inputs)
        beyond = inputs.charge_kg > largest_kg
        if beyond.any():
            asked = inputs.take(beyond)
            edge = replace(asked, charge_kg=np.full(len(asked), largest_kg))
            scaled = asked.distance_m * np.sqrt(largest_kg / asked.charge_kg)
            by_rise = bound(edge) * law(asked) / law(edge)
            by_scaled_distance = bound(replace(edge, distance_m=scaled))
            upper[beyond] = np.maximum.reduce([upper[beyond], by_rise, by_scaled_distance])
        return upper

    return tied


def _last_within(
    vary: Callable[[Inputs, Floats], Floats],
    inputs: Inputs,
    limit_mm_s: Floats,
    start: float,
    end: float,
) -> Floats:
    """The furthest value on the way from `start` to `end` at which each row meets its limit.

    It is bisection that takes several halvings at once when the rows are few. The points tried lie
    on one lattice, so a row's answer does not depend on the rows beside it.
    """
    allowed = _MARGIN * limit_mm_s[:, None]
    step = math.log(end / start) / 2**_HALVINGS
    most_at_once = max(1, int(math.log2(_POINTS_PER_ROUND / len(inputs))))
    reached = np.zeros(len(inputs), dtype=np.int64)
    left = _HALVINGS
    while left:
        halvings = min(most_at_once, left)
        left -= halvings
        tried = reached[:, None] + (np.arange(1, 2**halvings) << left)
        rows = inputs.take(np.arange(len(inputs)).repeat(tried.shape[1]))
        within = vary(rows, start * np.exp(step * tried.ravel())).reshape(tried.shape) <= allowed
        reached += np.logical_and.accumulate(within, axis=1).sum(axis=1) << left
    return np.where(reached > 0, start * np.exp(step * reached), np.nan)
