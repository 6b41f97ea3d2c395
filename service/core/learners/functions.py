"""What learners produce: a network or a sum of Gaussian kernels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from service.core.arrays import Floats, StoredFloats, dot_rows
from service.core.base import Record
from service.core.learners.network.layout import Activation, Layout, Weights

_STEEPEST = {"relu": 1.0, "tanh": 1.0, "sigmoid": 0.25}
BLOCK_ROWS = 2048


class Network(Record):
    kind: Literal["network"] = "network"
    inputs: int
    hidden: int
    activation: Activation
    weights: StoredFloats

    @classmethod
    def of(cls, layout: Layout, weights: Floats) -> Self:
        return cls(**vars(layout), weights=weights)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.inputs, self.hidden, self.activation)

    @cached_property
    def parts(self) -> Weights:
        return Weights(*(part.copy() for part in self.layout.unpack(self.weights)))

    def __call__(self, x: Floats) -> Floats:
        return self.layout.forward(self.parts, x)

    def steepest_rise(self, column: int) -> float:
        """An upper limit on the derivative along one input."""
        rises = np.maximum(self.parts.hidden[:, column] * self.parts.output, 0)
        return _STEEPEST[self.activation] * float(rises.sum())

    @classmethod
    def mean(cls, networks: Sequence[Self]) -> Self:
        """The mean of several networks, as one wide network."""
        parts = [network.parts for network in networks]
        hidden, hidden_bias, output, output_bias = zip(*parts, strict=True)
        layout = Layout(networks[0].inputs, sum(map(len, output)), networks[0].activation)
        joined = Weights(
            np.concatenate(hidden),
            np.concatenate(hidden_bias),
            np.concatenate(output) / len(parts),
            np.array(np.mean(output_bias)),
        )
        return cls.of(layout, layout.pack(joined))


class Kernels(Record):
    kind: Literal["kernels"] = "kernels"
    centres: StoredFloats
    width: float
    heights: StoredFloats
    bias: float

    def __call__(self, x: Floats) -> Floats:
        blocks = np.split(x, range(BLOCK_ROWS, len(x), BLOCK_ROWS))
        sums = [
            dot_rows(gaussians(block, self.centres, self.width), self.heights) for block in blocks
        ]
        return np.concatenate(sums) + self.bias

    def steepest_rise(self, column: int) -> float:
        return float(np.abs(self.heights).sum() * np.exp(-0.5) / self.width)

    @classmethod
    def mean(cls, members: Sequence[Self]) -> Self:
        return cls(
            centres=np.concatenate([member.centres for member in members]),
            width=members[0].width,
            heights=np.concatenate([member.heights for member in members]) / len(members),
            bias=np.mean([member.bias for member in members]),
        )


def gaussians(x: Floats, centres: Floats, width: float) -> Floats:
    lengths = dot_rows(np.square(x), np.ones(x.shape[1]))[:, None] + np.square(centres).sum(axis=1)
    squared = lengths - 2 * dot_rows(x, centres)
    values: Floats = np.exp(np.maximum(squared, 0) / (-2 * width**2))
    return values


Function = Annotated[Network | Kernels, Field(discriminator="kind")]
