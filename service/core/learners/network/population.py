"""The loss of a whole population of weight vectors at once, in float32."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from service.core.arrays import Floats
from service.core.learners.network.layout import Layout, Reals, activate_scaled, runs
from service.core.learners.network.loss import Loss
from service.core.optimisers.search import Objective, Points

# Hidden values computed at a time: few enough to stay in cache, whatever the rows and population.
_BLOCK = 131_072
# A pause to drop beaten candidates pays for itself after this many hidden values and rows.
_STAGE_VALUES = 40_000
_STAGE_ROWS = 24
_MOST_STAGES = 16


def population_loss(loss: Loss) -> Objective:
    """The loss as an optimiser's objective: (k, size) weights in, (k,) losses out.

    The rows are scored in stages. A running total can only grow, so a candidate whose total has
    passed its ceiling skips the remaining stages.
    """
    rows, units = len(loss.y), loss.layout.hidden
    x, y, share = loss.arrays(np.float32)
    decay = loss.decay_by_weight(np.float32)
    most_stages = min(rows // _STAGE_ROWS, _MOST_STAGES)
    # Reused, because fresh memory of this size costs as much to map as to fill.
    scratch = np.empty(max(_BLOCK, units), np.float32)
    magnitude = np.square if loss.kind == "squared" else np.abs

    @cache
    def stages(count: int) -> list[Callable[[Points], Reals]]:
        parts = runs(rows, min(math.ceil(rows / count), _BLOCK // units))
        return [_stage(loss.layout, x[:, at], y[at], share[at], magnitude, scratch) for at in parts]

    @np.errstate(over="ignore")
    def score(batch: Points, ceilings: Floats | None = None) -> Reals:
        worthwhile = 0 if ceilings is None else len(batch) * units * rows // _STAGE_VALUES
        first, *others = stages(max(1, min(worthwhile, most_stages)))
        total = first(batch)
        if loss.decay:
            total += np.square(batch).dot(decay)
        for stage in others:
            alive = slice(None) if ceilings is None else (total <= ceilings).nonzero()[0]
            total[alive] += stage(batch[alive])
        return total

    return score


def _stage(
    layout: Layout, x: Reals, y: Reals, share: Reals, magnitude: np.ufunc, scratch: Reals
) -> Callable[[Points], Reals]:
    """A function from candidates to what these rows add to the loss of each."""
    inputs, rows = x.shape
    at_once = len(scratch) // (layout.hidden * rows)

    def score(batch: Points) -> Reals:
        first, second = layout.layers(batch)
        sums = np.empty(len(batch), np.float32)
        for some in runs(len(batch), at_once):
            # The hidden units of many candidates make one wide layer, and so one matrix product.
            layer = first[some].reshape(-1, inputs)
            hidden = scratch[: len(layer) * rows].reshape(-1, rows)
            activate_scaled(layout.activation, np.matmul(layer, x, out=hidden))
            error = np.vecmat(second[some, :-1], hidden.reshape(-1, layout.hidden, rows))
            error += second[some, -1:]
            error -= y
            magnitude(error, out=error).dot(share, out=sums[some])
        return sums

    return score
