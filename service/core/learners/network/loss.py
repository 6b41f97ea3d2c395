"""What training minimises: the mean error plus weight decay."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from service.core.arrays import Floats
from service.core.learners.network.layout import Layout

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

    def shares(self) -> Floats:
        """Each row's share of the mean."""
        weights = np.ones(len(self.y)) if self.row_weights is None else self.row_weights
        shares: Floats = weights / weights.sum()
        return shares

    def decay_by_weight(self) -> Floats:
        decay = np.full(self.layout.size, self.decay)
        parts = self.layout.unpack(decay)
        parts.hidden_bias[...] = parts.output_bias[...] = 0
        return decay
