"""Random matrices at almost no cost.

A fresh number for every coordinate of every candidate costs more than scoring a small network.
So numbers are drawn once, and each request gets a window at a random place in that table, as in
Salimans et al. (2017), "Evolution strategies as a scalable alternative to reinforcement learning".
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from service.core.optimisers.search import Points

T = TypeVar("T", bound=np.generic)

# A small population still needs many distinct windows.
_FEWEST_WINDOWS = 4096


def noise_table(
    draw: Callable[[int], NDArray[T]], shape: tuple[int, int], rng: np.random.Generator
) -> Callable[[], NDArray[T]]:
    """A source of read-only matrices of `shape`, whose entries are distributed as `draw`'s."""
    size = shape[0] * shape[1]
    windows = max(size // 2, _FEWEST_WINDOWS)
    table = draw(size + windows)
    table.flags.writeable = False

    def window() -> NDArray[T]:
        start = int(rng.random() * windows)
        return table[start : start + size].reshape(shape)

    return window


def uniform_noise(
    low: float, high: float, shape: tuple[int, int], rng: np.random.Generator
) -> Callable[[], Points]:
    return noise_table(lambda size: low + (high - low) * rng.random(size, np.float32), shape, rng)


def normal_noise(shape: tuple[int, int], rng: np.random.Generator) -> Callable[[], Points]:
    return noise_table(lambda size: rng.standard_normal(size, np.float32), shape, rng)
