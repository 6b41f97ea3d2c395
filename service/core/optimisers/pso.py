"""Particle swarm optimisation: Kennedy and Eberhart (1995), with Shi and Eberhart's inertia."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from service.core.optimisers.kernel import Kernel
from service.core.optimisers.noise import noise_table
from service.core.optimisers.search import (
    Iterations,
    Points,
    Population,
    PopulationOptimiser,
    Search,
    Share,
    keep_better,
)

# The move is limited by memory, so r1 and r2 are held as 16-bit numbers in which this stands for 1.
_ONE = 2**16 - 1


class Pso(PopulationOptimiser):
    """Particle swarm."""

    population: Population = 350
    """Number of particles."""
    iterations: Iterations = 400
    """Number of times that every particle moves."""
    c1: float = Field(1.75, ge=0, le=4)
    """Pull towards the particle's own best position."""
    c2: float = Field(1.75, ge=0, le=4)
    """Pull towards the swarm's best position."""
    inertia: Share = 0.75
    """The share of its velocity that a particle keeps."""
    max_velocity: float = Field(0.05, gt=0, le=1)
    """The longest step along a coordinate, as a share of the distance between the bounds."""

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        x = search.sample(self.population, rng)
        p_best, p_loss = x.copy(), search.evaluate(x)
        v, particles = np.zeros_like(x), np.arange(len(x))
        factors = np.array([self.inertia, self.c1 / _ONE, self.c2 / _ONE], np.float32)
        limits = self.max_velocity * search.width, search.lower, search.upper
        r = noise_table(
            lambda size: rng.integers(_ONE + 1, size=size, dtype=np.uint16), x.shape, rng
        )
        while True:
            yield
            _fly(x, v, p_best, search.best, factors, r(), r(), *limits)
            keep_better(p_best, p_loss, particles, x, search.evaluate(x, ceilings=p_loss))


@Kernel
def _fly(
    x: Points,
    v: Points,
    p_best: Points,
    g_best: Points,
    factors: Points,
    r1: NDArray[np.uint16],
    r2: NDArray[np.uint16],
    v_max: Points,
    lower: Points,
    upper: Points,
) -> None:
    w, c1, c2 = factors[0], factors[1], factors[2]
    for i in range(len(x)):
        for j in range(len(g_best)):
            own, social = p_best[i, j] - x[i, j], g_best[j] - x[i, j]
            c1_r1, c2_r2 = c1 * np.float32(r1[i, j]), c2 * np.float32(r2[i, j])
            step = w * v[i, j] + c1_r1 * own + c2_r2 * social
            step = min(max(step, -v_max[j]), v_max[j])
            v[i, j], x[i, j] = step, min(max(x[i, j] + step, lower[j]), upper[j])
