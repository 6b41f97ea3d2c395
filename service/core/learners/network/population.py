"""The loss of a whole population of weight vectors at once, in float32."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from service.core.arrays import Floats
from service.core.learners.network.lanes import LANES, add_up, load
from service.core.learners.network.layout import Reals
from service.core.learners.network.loss import Loss
from service.core.optimisers.kernel import Kernel
from service.core.optimisers.search import Objective, Points

_CACHE_LINE_BYTES = 64
# tanh z = z·P(z²)/Q(z²), a minimax fit that is within 4e-7 once z is clamped to ±8.
_TANH_REACH = 8.0
_P0, _P1, _P2, _P3 = 0.999999362, 0.129136313, 2.93881711e-3, 1.13101121e-5
_Q1, _Q2, _Q3, _Q4 = 0.4624673, 2.37637834e-2, 2.3702699e-4, 2.42380609e-7


def population_loss(loss: Loss) -> Objective:
    """The loss as an optimiser's objective: (k, size) weights in, (k,) losses out."""
    layout, size = loss.layout, loss.layout.size
    table = _in_blocks([*loss.x.T, loss.y, loss.shares()])
    decay = loss.decay_by_weight().astype(np.float32)
    form = (
        layout.hidden,
        layout.activation == "relu",
        layout.activation == "sigmoid",
        loss.kind == "squared",
    )

    def score(batch: Points, ceilings: Floats | None = None) -> Floats:
        batch = batch.reshape(len(batch), size)  # The kernel would not notice a wrong width.
        totals = np.zeros(len(batch))
        if loss.decay:
            totals += np.square(batch).dot(decay)
        if ceilings is None:
            ceilings = np.full(len(batch), np.inf)
        _add_errors(totals, ceilings, batch, table, *form)
        return totals

    return score


def _in_blocks(columns: list[Floats]) -> Reals:
    """The columns as (blocks, columns, LANES), filled up with rows of zeros."""
    blocks = -(-len(columns[0]) // LANES)
    size = 4 * blocks * len(columns) * LANES
    # A load that straddles two cache lines takes twice as long.
    memory = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    aligned = memory[-memory.ctypes.data % _CACHE_LINE_BYTES :][:size]
    table = aligned.view(np.float32).reshape(blocks, len(columns), LANES)
    for place, column in enumerate(columns):
        table[:, place].flat[: len(column)] = column
    return table


@register_jitable(forceinline=True)
def _activate(z: Any, relu: bool, sigmoid: bool) -> Any:
    if relu:
        return max(z, 0.0)
    # sigmoid z = (1 + tanh(z/2)) / 2
    z = min(max(0.5 * z if sigmoid else z, -_TANH_REACH), _TANH_REACH)
    s = z * z
    p = _P0 + s * (_P1 + s * (_P2 + s * _P3))
    h = z * p / (1.0 + s * (_Q1 + s * (_Q2 + s * (_Q3 + s * _Q4))))
    return 0.5 + 0.5 * h if sigmoid else h


@Kernel
def _add_errors(
    totals: Floats,
    ceilings: Floats,
    batch: Points,
    table: Reals,
    hidden: int,
    relu: bool,
    sigmoid: bool,
    squared: bool,
) -> None:
    """Each lane is a row. A total can only grow, so one above its ceiling skips the other rows."""
    blocks, columns, _ = table.shape
    inputs = columns - 2
    for candidate in range(len(batch)):
        w = batch[candidate]
        output = w[hidden * (inputs + 1) :]
        for block in range(blocks):
            error = output[hidden] - load(table, block, inputs)
            # Two neurons share each load. An odd last one is paired with itself, and counts once.
            for unit in range(0, hidden, 2):
                twin = min(unit + 1, hidden - 1)
                one, other = w[unit * (inputs + 1) :], w[twin * (inputs + 1) :]
                x = load(table, block, 0)
                z, twin_z = one[inputs] + one[0] * x, other[inputs] + other[0] * x
                for i in range(1, inputs):
                    x = load(table, block, i)
                    z, twin_z = z + one[i] * x, twin_z + other[i] * x
                error = error + output[unit] * _activate(z, relu, sigmoid)
                if twin != unit:
                    error = error + output[twin] * _activate(twin_z, relu, sigmoid)
            size = error * error if squared else max(error, 0.0 - error)
            totals[candidate] += add_up(size * load(table, block, inputs + 1))
            if totals[candidate] > ceilings[candidate]:
                break
