"""Particle swarm optimisation: Kennedy and Eberhart (1995), with Shi and Eberhart's inertia."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from service.core.optimisers.noise import uniform_noise
from service.core.optimisers.search import (
    Iterations,
    Population,
    PopulationOptimiser,
    Search,
    Share,
)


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
        v, pull = np.zeros_like(x), np.empty_like(x)
        v_max = self.max_velocity * search.width
        shape = (self.population, search.dimensions)
        c1_r1, c2_r2 = (uniform_noise(0, c, shape, rng) for c in (self.c1, self.c2))
        while True:
            yield
            # v = w·v + c1·r1·(p_best - x) + c2·r2·(g_best - x), without temporary arrays.
            v *= self.inertia
            for target, strength in (p_best, c1_r1), (search.best, c2_r2):
                np.subtract(target, x, out=pull)
                pull *= strength()
                v += pull
            x += v.clip(-v_max, v_max, out=v)
            losses = search.evaluate(search.clip(x), ceilings=p_loss)
            better = (losses < p_loss).nonzero()[0]
            p_best[better], p_loss[better] = x[better], losses[better]
