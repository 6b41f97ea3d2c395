"""The loss of a whole population of weight vectors at once, in float32."""

from collections.abc import Callable

import numpy as np

from service.core.network.layout import BLOCK_BYTES, Reals, activate
from service.core.network.loss import Loss


def population_loss(loss: Loss) -> Callable[[Reals], Reals]:
    """An objective for the optimisers: (k, size) weights in, (k,) losses out."""
    layout = loss.layout
    blocks = list(loss.blocks(np.float32))
    decay = loss.decay_by_weight(np.float32)
    magnitude = np.square if loss.kind == "squared" else np.abs
    step = max(1, BLOCK_BYTES // (4 * layout.hidden * len(blocks[0].y)))

    def score(batch: Reals) -> Reals:
        batch = np.asarray(batch, np.float32)
        first, second = layout.layers(batch)
        total = np.square(batch) @ decay
        for start in range(0, len(batch), step):
            some = slice(start, start + step)
            for x, y, share in blocks:
                hidden = activate(layout.activation, first[some] @ x)
                error = (second[some, None, :-1] @ hidden)[:, 0] + second[some, -1:] - y
                total[some] += magnitude(error) @ share
        return total

    return score
