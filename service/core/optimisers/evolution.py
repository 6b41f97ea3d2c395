"""The cycle that the genetic algorithm and biogeography-based optimisation share."""

from collections.abc import Callable, Iterator

import numpy as np

from service.core.arrays import Floats
from service.core.optimisers.search import Points, Search, keep_better


def evolve(
    search: Search,
    rng: np.random.Generator,
    breed: Callable[[Points, Floats], Points],
    *,
    population: int,
    elitism: float,
) -> Iterator[None]:
    """Breed a child for every parent, and let the fittest survive."""
    x = search.sample(population, rng)
    f = search.evaluate(x)
    elite = max(round(elitism * population), elitism > 0)
    while True:
        yield
        children = breed(x, f)
        # Where every parent competes, a child that is worse than all of them cannot survive.
        ceilings = np.full(population, f.max()) if elite == population else None
        survive(x, f, children, search.evaluate(children, ceilings), elite)


def survive(x: Points, f: Floats, children: Points, losses: Floats, elite: int) -> None:
    """Make `x` and `f` the best of the children and the `elite` best parents, in place."""
    worst_first = f.argsort()[::-1]
    f[worst_first[: len(x) - elite]] = np.inf
    # The best child meets the worst parent, the second best the second worst, and so on.
    rivals = np.empty_like(worst_first)
    rivals[losses.argsort()] = worst_first
    keep_better(x, f, rivals, children, losses)
