"""Biogeography-based optimisation: Simon (2008), with linear migration rates."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from service.core.arrays import Floats, Ints
from service.core.optimisers.evolution import evolve
from service.core.optimisers.kernel import Kernel
from service.core.optimisers.noise import noise_table, uniform_noise
from service.core.optimisers.search import (
    Iterations,
    Points,
    Population,
    PopulationOptimiser,
    Search,
    Share,
)


class Bbo(PopulationOptimiser):
    """Biogeography-based optimisation."""

    population: Population = 350
    """Number of habitats."""
    iterations: Iterations = 400
    """Number of generations."""
    elitism: Share = 0.3
    """The share of the habitats, best first, that compete with the new ones to survive."""
    mutation: float = Field(0.015, ge=0, le=0.5)
    """The chance that a gene is redrawn between its bounds."""
    immigration: float = Field(1.0, gt=0, le=1)
    """I: the immigration rate that the worst habitat approaches."""

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        migrate = migration(self, search.dimensions, rng)

        def breed(x: Points, f: Floats) -> Points:
            return mutate(migrate(x, f), self.mutation, search, rng)

        return evolve(search, rng, breed, population=self.population, elitism=self.elitism)


def migration(
    options: Bbo, genes: int, rng: np.random.Generator
) -> Callable[[Points, Floats], Points]:
    """A function from habitats and their losses to the habitats after migration, best first."""
    n = options.population
    rank = np.arange(n, dtype=np.int16)[:, None]
    immigration = (options.immigration * (rank + 1) / (n + 1)).astype(np.float32)
    chance = uniform_noise(0, 1, (n, genes), rng)
    donor = noise_table(lambda size: _donors(n, size, rng), (n, genes), rng)
    migrated = np.empty((n, genes), np.float32)

    def migrate(x: Points, f: Floats) -> Points:
        _gather(migrated, x, f.argsort(), rank + (donor() - rank) * (chance() < immigration))
        return migrated

    return migrate


@Kernel
def _gather(migrated: Points, x: Points, best_first: Ints, sources: NDArray[np.int16]) -> None:
    """Take each gene from the habitat whose rank is in `sources`."""
    for i in range(len(x)):
        for j in range(x.shape[1]):
            migrated[i, j] = x[best_first[sources[i, j]], j]


def mutate(x: Points, rate: float, search: Search, rng: np.random.Generator) -> Points:
    """Redraw each gene between its bounds with probability `rate`, in place."""
    # Sampling the sites takes far fewer draws than a mask. Sites may repeat, so their number is
    # Poisson with the mean that leaves a gene untouched with probability 1 - rate.
    place, value = rng.random((2, rng.poisson(-x.size * np.log1p(-rate))))
    sites = (place * x.size).astype(np.intp)
    genes = sites % search.dimensions
    lower = search.lower[genes]
    x.put(sites, lower + value * (search.upper[genes] - lower))
    return x


def _donors(n: int, count: int, rng: np.random.Generator) -> NDArray[np.int16]:
    """Ranks from 0, drawn in proportion to the emigration rate, which falls linearly: n - rank."""
    # The lower of these two has exactly that distribution.
    one = rng.integers(n + 1, size=count, dtype=np.int16)
    other = rng.integers(n, size=count, dtype=np.int16)
    return np.minimum(one, other)
