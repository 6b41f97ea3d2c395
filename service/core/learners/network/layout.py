"""The shape of a network with one hidden layer, and its forward pass."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.core.arrays import Floats, dot_rows

Activation = Literal["relu", "tanh", "sigmoid"]
Reals = NDArray[np.floating[Any]]

# Hidden values computed at a time: few enough to stay in cache, whatever the number of rows.
_BLOCK = 32_768


class Weights(NamedTuple):
    """The parts of a weight vector. A batch of vectors adds a leading axis to each."""

    hidden: Reals
    """(hidden, inputs)"""
    hidden_bias: Reals
    """(hidden,)"""
    output: Reals
    """(hidden,)"""
    output_bias: Reals
    """()"""


@dataclass(frozen=True)
class Layout:
    """A flat vector holds each hidden unit's weights and bias, then the output's, likewise."""

    inputs: int
    hidden: int
    activation: Activation

    @property
    def size(self) -> int:
        return self.hidden * (self.inputs + 2) + 1

    def layers(self, vector: Reals) -> tuple[Reals, Reals]:
        """Views of shape (..., hidden, inputs + 1) and (..., hidden + 1), each with biases last."""
        split = self.hidden * (self.inputs + 1)
        first = vector[..., :split].reshape(*vector.shape[:-1], self.hidden, self.inputs + 1)
        return first, vector[..., split:]

    def unpack(self, vector: Reals) -> Weights:
        """Views into `vector`: writing to them changes it."""
        first, second = self.layers(vector)
        return Weights(first[..., :-1], first[..., -1], second[..., :-1], second[..., -1])

    def pack(self, weights: Weights) -> Floats:
        vector = np.empty(self.size)
        for view, part in zip(self.unpack(vector), weights, strict=True):
            view[...] = part
        return vector

    def random_weights(self, rng: np.random.Generator) -> Floats:
        """A start for gradient training, in Glorot and Bengio's (2010) uniform ranges."""
        vector = rng.uniform(-1, 1, self.size)
        first, second = self.layers(vector)
        first *= np.sqrt(6 / (self.inputs + self.hidden))
        second *= np.sqrt(6 / (self.hidden + 1))
        return vector

    def row_blocks(self, rows: int) -> list[slice]:
        """Runs of rows whose hidden values fill at most one block."""
        step = max(1, _BLOCK // self.hidden)
        return [slice(start, start + step) for start in range(0, rows, step)]

    def forward(self, weights: Weights, x: Floats) -> Floats:
        """The network's output for each row of `x`."""
        if len(x) * self.hidden > _BLOCK:
            return np.concatenate([self.forward(weights, x[at]) for at in self.row_blocks(len(x))])
        hidden = activate(self.activation, dot_rows(x, weights.hidden) + weights.hidden_bias)
        output: Floats = dot_rows(hidden, weights.output) + weights.output_bias
        return output


def activate(activation: Activation, sums: Reals) -> Reals:
    if activation == "relu":
        return np.maximum(sums, 0)
    return np.tanh(sums) if activation == "tanh" else 0.5 + 0.5 * np.tanh(0.5 * sums)


# The gradient makes both smooth activations from exp, which NumPy computes twice as fast as tanh:
# sigmoid(z) = 1 / (1 + exp(-z)) and tanh(z) = 2 / (1 + exp(-2z)) - 1.
INPUT_SCALE: dict[Activation, float] = {"relu": 1.0, "sigmoid": -1.0, "tanh": -2.0}


def activate_scaled(activation: Activation, scaled: Reals) -> Reals:
    """Apply the activation in place, to values already multiplied by its INPUT_SCALE.

    An overflow in here still gives the right answer, so callers silence its warning.
    """
    if activation == "relu":
        zeros = _zeros(scaled.size.bit_length())[: scaled.size]
        return np.maximum(scaled, zeros.reshape(scaled.shape), out=scaled)
    np.exp(scaled, out=scaled)
    scaled += 1
    if activation == "sigmoid":
        return np.divide(1, scaled, out=scaled)
    np.divide(2, scaled, out=scaled)
    scaled -= 1
    return scaled


@cache
def _zeros(log2_size: int) -> Floats:
    """NumPy's maximum is several times faster against an array than against a scalar."""
    return np.zeros(2**log2_size)


def slope(activation: Activation, activated: Reals) -> Reals:
    """The activation's derivative, from its output."""
    if activation == "relu":
        return np.sign(activated)
    if activation == "tanh":
        return 1 - activated * activated
    return activated * (1 - activated)
