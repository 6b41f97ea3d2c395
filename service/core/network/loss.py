"""What training minimises: the mean error plus weight decay."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from service.core.arrays import Floats
from service.core.network.layout import Layout, Reals

ErrorKind = Literal["squared", "absolute"]


class RowBlock(NamedTuple):
    """Some training rows, laid out for matrix products."""

    x: Reals
    """(inputs + 1, rows); the last input is 1, for the bias."""
    y: Reals
    share: Reals
    """Each row's share of the mean."""


@dataclass(frozen=True)
class Loss:
    """The (row-weighted) mean error, plus `decay` times the sum of squared non-bias weights."""

    layout: Layout
    x: Floats
    y: Floats
    kind: ErrorKind = "squared"
    decay: float = 0.0
    row_weights: Floats | None = None

    def blocks(self, dtype: DTypeLike) -> Iterator[RowBlock]:
        weights = np.ones(len(self.y)) if self.row_weights is None else self.row_weights
        share = weights / weights.sum()
        for rows in self.layout.row_blocks(len(self.y), np.dtype(dtype).itemsize):
            y = self.y[rows].astype(dtype)
            x = np.ones((self.layout.inputs + 1, len(y)), dtype)
            x[:-1] = self.x[rows].T
            yield RowBlock(x, y, share[rows].astype(dtype))

    def decay_by_weight(self, dtype: DTypeLike) -> Reals:
        decay = np.full(self.layout.size, self.decay, dtype)
        parts = self.layout.unpack(decay)
        parts.hidden_bias[...] = parts.output_bias[...] = 0
        return decay
