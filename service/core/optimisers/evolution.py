"""The steps that the genetic algorithm and biogeography-based optimisation share."""

import numpy as np

from service.core.arrays import Floats
from service.core.optimisers.search import Points, Search


def mutate(x: Points, rate: float, search: Search, rng: np.random.Generator) -> None:
    """Redraw each gene between its bounds with probability `rate`, in place."""
    # Sampling the sites takes far fewer draws than a mask. Sites may repeat, so their number is
    # Poisson with the mean that leaves a gene untouched with probability 1 - rate.
    count = rng.poisson(-x.size * np.log1p(-rate))
    sites = rng.integers(x.size, size=count)
    genes = sites % search.dimensions
    lower, upper = search.lower[genes], search.upper[genes]
    x.put(sites, np.minimum(lower + rng.random(count, np.float32) * (upper - lower), upper))


def keep_elite(
    parents: Points, parent_losses: Floats, children: Points, losses: Floats, share: float
) -> None:
    """Replace the worst `share` of the children with the best parents, in place."""
    count = max(round(share * len(parents)), share > 0)
    elite, worst = parent_losses.argsort()[:count], losses.argsort()[::-1][:count]
    children[worst], losses[worst] = parents[elite], parent_losses[elite]
