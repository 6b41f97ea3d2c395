"""Biogeography-based optimisation: Simon (2008), with linear migration rates."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field

from service.core.arrays import Ints
from service.core.optimisers.evolution import keep_elite, mutate
from service.core.optimisers.search import Iterations, Population, PopulationOptimiser, Search


class Bbo(PopulationOptimiser):
    """Biogeography-based optimisation."""

    population: Population = 350
    """Number of habitats."""
    iterations: Iterations = 400
    """Number of generations."""
    elitism: float = Field(0.3, ge=0, lt=1)
    """The share of each generation, best first, that survives unchanged."""
    mutation: float = Field(0.015, ge=0, le=0.5)
    """The chance that a gene is redrawn between its bounds."""
    immigration: float = Field(1.0, gt=0, le=1)
    """I: the immigration rate that the worst habitat approaches."""

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        x = search.sample(self.population, rng)
        f = search.evaluate(x)
        sources = migration(self, search.dimensions, rng)
        while True:
            yield
            children = x[f.argsort()].take(sources())
            mutate(children, self.mutation, search, rng)
            losses = search.evaluate(children)
            keep_elite(x, f, children, losses, self.elitism)
            x, f = children, losses


def migration(options: Bbo, genes: int, rng: np.random.Generator) -> Callable[[], Ints]:
    """A source of (N, D) flat indices into the ranked habitats: where each gene comes from."""
    n = options.population
    rank = np.arange(1, n + 1)
    immigration, emigration = options.immigration * rank / (n + 1), 1 - rank / (n + 1)
    own = np.arange(n * genes).reshape(n, genes)

    def sources() -> Ints:
        donors = rng.choice(n, (n, genes), p=emigration / emigration.sum())
        return np.where(rng.random((n, genes)) < immigration[:, None], donors * genes + own[0], own)

    return sources
