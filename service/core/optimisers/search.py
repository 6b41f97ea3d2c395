"""The driver that every optimiser runs under: budget, best so far, NaN, history and progress."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from service.core.arrays import Floats, Ints
from service.core.base import Request
from service.core.errors import Refusal
from service.core.optimisers.kernel import Kernel

Points = NDArray[np.float32]
Objective = Callable[[Points, Floats | None], NDArray[np.floating[Any]]]
"""Scores a (k, D) batch with (k,) losses. It must not change the batch or keep it.

The second argument, if given, holds a ceiling for each point. The optimiser discards a point whose
loss is above its ceiling, so the objective may give up on it and report any value above.
"""

Population = Annotated[int, Field(ge=4, le=10_000)]
Iterations = Annotated[int, Field(ge=1, le=100_000)]
Share = Annotated[float, Field(ge=0, le=1)]

# Stands in for NaN and infinity. It is finite so that differences of losses stay defined.
WORST_LOSS = np.float64(np.finfo(np.float32).max)


@dataclass(frozen=True)
class SearchResult:
    best: Floats
    loss: float
    history: Floats
    """The lowest loss at the start and after each iteration."""
    evaluations: int


class Search:
    """What an optimiser sees of a run: the bounds, a way to score points, and the best so far."""

    def __init__(self, objective: Objective, lower: Floats, upper: Floats, budget: int) -> None:
        self._objective = objective
        self.lower: Points = lower.astype(np.float32)
        self.upper: Points = upper.astype(np.float32)
        self.dimensions = len(lower)
        self.remaining = budget
        self.best: Points = self.lower
        self.best_loss = np.inf
        self.width: Points = self.upper - self.lower
        # Clipping to two scalars is several times faster than to two rows.
        is_cube = np.ptp(lower) == 0 == np.ptp(upper)
        self._limits = (self.lower[0], self.upper[0]) if is_cube else (self.lower, self.upper)

    def sample(self, count: int, rng: np.random.Generator) -> Points:
        """Points spread uniformly between the bounds."""
        unit = rng.random((count, self.dimensions), np.float32)
        return self.clip(self.lower + unit * self.width)

    def clip(self, points: Points) -> Points:
        """Move points inside the bounds, in place."""
        return points.clip(*self._limits, out=points)

    def evaluate(self, points: Points, ceilings: Floats | None = None) -> Floats:
        """The loss of each point. Points beyond the budget are not scored, and rank last."""
        if len(points) > self.remaining:
            unscored = np.full(len(points) - self.remaining, WORST_LOSS)
            return np.append(self.evaluate(points[: self.remaining]), unscored)
        if not len(points):
            return np.empty(0)
        self.remaining -= len(points)
        losses: Floats = np.fmin(self._objective(points, ceilings), WORST_LOSS)
        winner = losses.argmin()
        if losses[winner] < self.best_loss:
            self.best, self.best_loss = points[winner].copy(), float(losses[winner])
        return losses


@Kernel
def keep_better(x: Points, f: Floats, rows: Ints, tried: Points, losses: Floats) -> None:
    """Put each point that was tried in its row of `x`, if its loss is below that row's in `f`."""
    for n in range(len(rows)):
        i = rows[n]
        if losses[n] < f[i]:
            f[i] = losses[n]
            for j in range(x.shape[1]):
                x[i, j] = tried[n, j]


class Optimiser(Request):
    """An optimiser's settings, and the search that they describe."""

    iterations: Iterations

    @property
    @abstractmethod
    def evaluations(self) -> int:
        """The most points that a run scores."""

    @abstractmethod
    def largest_batch(self, dimensions: int) -> int:
        """The most points that a run scores at once."""

    @abstractmethod
    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        """Yield after scoring the starting points, then after each iteration."""


class PopulationOptimiser(Optimiser):
    """An optimiser that scores its whole population at the start and in each iteration."""

    population: Population

    @property
    def evaluations(self) -> int:
        return self.population * (self.iterations + 1)

    def largest_batch(self, dimensions: int) -> int:
        return self.population


def minimise(
    options: Optimiser,
    objective: Objective,
    lower: Floats,
    upper: Floats,
    rng: np.random.Generator,
    *,
    patience: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> SearchResult:
    """Search between the (D,) bounds.

    `patience` stops the run after that many iterations in a row without improvement.
    `progress` is told the share of the budget spent after each iteration.
    """
    budget = options.evaluations
    search = Search(objective, lower, upper, budget)
    history: list[float] = []
    # A step that overflows is clipped and a loss that does ranks last: neither needs a warning.
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in islice(options.iterate(search, rng), options.iterations + 1):
            history.append(search.best_loss)
            if progress:
                progress(1 - search.remaining / budget)
            stalled = patience and len(history) > patience and history[-1 - patience] == history[-1]
            if stalled or not search.remaining:
                break
    if search.best_loss == WORST_LOSS:
        raise Refusal("no_finite_loss", "No candidate had a finite loss. Check the data's scale.")
    best = search.best.astype(np.float64).clip(lower, upper)
    return SearchResult(best, search.best_loss, np.array(history), budget - search.remaining)
