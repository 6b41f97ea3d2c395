"""A real-coded genetic algorithm, with the selections of Houck, Joines and Kay (1995)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from service.core.arrays import Floats, Ints
from service.core.optimisers.evolution import evolve
from service.core.optimisers.kernel import Kernel
from service.core.optimisers.noise import noise_table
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
    mutation: Share = 0.1
    """The chance that a gene takes a random step."""
    elitism: Share = 1.0
    """The share of the parents, best first, that compete with the children to survive."""
    tournament_size: int = Field(3, ge=2, le=100)
    """Entrants in each tournament."""
    best_probability: float = Field(0.08, ge=0.001, lt=1)
    """q: the chance that geometric selection picks the best individual, before normalising."""

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        shape = (self.population, search.dimensions)
        steps = noise_table(lambda size: mutation_steps(self.mutation, size, rng), shape, rng)
        children = np.empty(shape, np.float32)

        def breed(x: Points, f: Floats) -> Points:
            parents = select(self, f, 2 * len(x), rng).reshape(2, -1)
            cuts = crossover_cuts(self, search.dimensions, rng)
            # Non-uniform mutation (Michalewicz 1992): steps shrink as the run goes on.
            reach = search.width * (search.remaining / self.evaluations) ** 2
            mate(children, x, parents, cuts, steps(), reach, search.lower, search.upper)
            return children

        return evolve(search, rng, breed, population=self.population, elitism=self.elitism)


def mutation_steps(rate: float, count: int, rng: np.random.Generator) -> Points:
    """Steps as shares of the distance between the bounds: zero, except with probability `rate`."""
    chance, r = rng.random((2, count), np.float32)
    steps: Points = (chance < rate) * (r - 0.5)
    return steps


def select(options: Ga, losses: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The rows of `count` parents, picked independently."""
    n, u = len(losses), rng.random(count)
    if options.selection == "roulette":
        # Fitness is 1 / loss, which needs positive losses.
        wheel = (1 / (losses - min(losses.min(), 0) + 1e-30)).cumsum()
        picked: Ints = wheel.searchsorted(u * wheel[-1])
        return picked
    # Both of the others depend on rank alone, and their distributions invert in closed form.
    if options.selection == "tournament":
        rank = n * (1 - (1 - u) ** (1 / options.tournament_size))
    else:
        miss = 1 - options.best_probability
        rank = np.log1p(u * (miss**n - 1)) / np.log(miss)
    return losses.argsort().take(rank.astype(np.intp), mode="clip")


def crossover_cuts(options: Ga, genes: int, rng: np.random.Generator) -> Ints:
    """How many genes each child takes from its first parent: all, if it has no crossover."""
    chance, place = rng.random((2, options.population))
    return np.where(chance < options.crossover, 1 + place * (genes - 1), genes).astype(np.intp)


@Kernel
def mate(
    children: Points,
    x: Points,
    parents: Ints,
    cuts: Ints,
    steps: Points,
    reach: Points,
    lower: Points,
    upper: Points,
) -> None:
    """Each child changes from one of its (2, N) parents to the other at its cut, then mutates."""
    for i in range(len(children)):
        first, second, cut = x[parents[0, i]], x[parents[1, i]], cuts[i]
        for j in range(len(reach)):
            head, tail = first[j], second[j]
            gene = (head if j < cut else tail) + steps[i, j] * reach[j]
            children[i, j] = min(max(gene, lower[j]), upper[j])
