"""What training minimises: the mean error plus weight decay."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from service.core.arrays import Floats
from service.core.learners.network.layout import INPUT_SCALE, Layout, Reals

ErrorKind = Literal["squared", "absolute"]


@dataclass(frozen=True)
class Loss:
    """The (row-weighted) mean error, plus `decay` times the sum of squared non-bias weights."""

    layout: Layout
    x: Floats
    y: Floats
    kind: ErrorKind = "squared"
    decay: float = 0.0
    row_weights: Floats | None = None

    def arrays(self, dtype: DTypeLike) -> tuple[Reals, Reals, Reals]:
        """The inputs as the first layer multiplies them, the targets, and each row's share.

        The inputs are (inputs + 1, rows), with a last input for the bias, and are scaled for
        `activate_scaled`.
        """
        x = np.ones((self.layout.inputs + 1, len(self.y)), dtype)
        x[:-1] = self.x.T
        x *= INPUT_SCALE[self.layout.activation]
        weights = np.ones(len(self.y)) if self.row_weights is None else self.row_weights
        return x, self.y.astype(dtype), (weights / weights.sum()).astype(dtype)

    def decay_by_weight(self, dtype: DTypeLike) -> Reals:
        decay = np.full(self.layout.size, self.decay, dtype)
        parts = self.layout.unpack(decay)
        parts.hidden_bias[...] = parts.output_bias[...] = 0
        return decay
