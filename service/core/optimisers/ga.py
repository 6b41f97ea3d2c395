"""A real-coded genetic algorithm, with the selections of Houck, Joines and Kay (1995)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from service.core.arrays import Floats, Ints
from service.core.optimisers.evolution import keep_elite, mutate
from service.core.optimisers.search import (
    Iterations,
    Points,
    Population,
    PopulationOptimiser,
    Search,
    Share,
)


class Ga(PopulationOptimiser):
    """Genetic algorithm."""

    population: Population = 200
    """Number of individuals."""
    iterations: Iterations = 1000
    """Number of generations."""
    selection: Literal["roulette", "tournament", "geometric"] = "geometric"
    """How parents are picked: by fitness, by tournament, or by normalised geometric rank."""
    crossover: Share = 0.8
    """The chance that a child has two parents, joined at one point."""
    mutation: float = Field(0.01, ge=0, le=0.5)
    """The chance that a gene is redrawn between its bounds."""
    elitism: float = Field(0.05, ge=0, lt=1)
    """The share of each generation, best first, that survives unchanged."""
    tournament_size: int = Field(3, ge=2, le=100)
    """Entrants in each tournament."""
    best_probability: float = Field(0.08, ge=0.001, lt=1)
    """q: the chance that geometric selection picks the best individual, before normalising."""

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        x = search.sample(self.population, rng)
        f = search.evaluate(x)
        while True:
            yield
            mothers, fathers = select(self, f, 2 * len(x), rng).reshape(2, -1)
            children = cross(x, mothers, fathers, self.crossover, rng)
            mutate(children, self.mutation, search, rng)
            losses = search.evaluate(children)
            keep_elite(x, f, children, losses, self.elitism)
            x, f = children, losses


def select(options: Ga, losses: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The rows of `count` parents, picked independently."""
    n, u = len(losses), rng.random(count)
    if options.selection == "roulette":
        # Fitness is 1 / loss, which needs positive losses.
        wheel = (1 / (losses - min(losses.min(), 0) + 1e-30)).cumsum()
        return wheel.searchsorted(u * wheel[-1])
    # Both of the others depend on rank alone, and their distributions invert in closed form.
    if options.selection == "tournament":
        rank = n * (1 - (1 - u) ** (1 / options.tournament_size))
    else:
        miss = 1 - options.best_probability
        rank = np.log1p(u * (miss**n - 1)) / np.log(miss)
    return losses.argsort().take(rank.astype(np.intp), mode="clip")


def cross(x: Points, mothers: Ints, fathers: Ints, rate: float, rng: np.random.Generator) -> Points:
    """Children with the mother's genes up to a random cut and the father's after it."""
    genes = x.shape[1]
    cuts = 1 + (rng.random(len(mothers)) * (genes - 1)).astype(np.intp)
    cuts[rng.random(len(mothers)) >= rate] = genes
    return np.where(np.arange(genes) < cuts[:, None], x[mothers], x[fathers])
