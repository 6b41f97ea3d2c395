"""The sparrow search algorithm, in two variants.

`original`: Xue and Shen (2020), "A novel swarm intelligence optimization approach: sparrow search
algorithm". `paper`: Algorithm 1 of the SSA-ANN paper, read as docs/optimisers.md explains.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from service.core.arrays import Floats, Ints
from service.core.optimisers.kernel import Kernel
from service.core.optimisers.noise import normal_noise, uniform_noise
from service.core.optimisers.search import (
    Iterations,
    Points,
    Population,
    PopulationOptimiser,
    Search,
    Share,
    keep_better,
)

_DEFAULT_SCOUTS = {"paper": 0.7, "original": 0.1}
_EPSILON = 1e-30
# exp's series, which is cut off at exp(±32), far beyond any bounds.
_HALVINGS, _LARGEST_U = 6, np.float32(0.5)
_C2, _C3, _C4, _C5 = (np.float32(1 / math.factorial(n)) for n in range(2, 6))
_SIGMA = np.float32(0.5)
_FORAGING, _FLEEING, _SCROUNGING, _SCOUTING, _ON_ELITE = range(5)


class Draws(NamedTuple):
    """The random numbers of one iteration, with a row for each bird."""

    alarm: float
    """R2 ~ U(0, 1)."""
    scouts: Ints
    """The rows of the birds that scout."""
    alpha: Floats
    """(N,), U(0, 1]."""
    normal: Points
    """(N, D), N(0, 1). The first column serves where a bird needs a single number."""
    uniform: Points
    """(N, D), U(-1, 1), likewise."""


class Ssa(PopulationOptimiser):
    """Sparrow search."""

    variant: Literal["paper", "original"] = "paper"
    """`paper` is the SSA-ANN paper's Algorithm 1; `original` is Xue and Shen's."""
    population: Population = 200
    """Number of sparrows."""
    iterations: Iterations = 1000
    """Number of times that every sparrow moves."""
    producers: float = Field(0.2, gt=0, lt=1)
    """PD: the share of the flock, best first, that leads the search."""
    scouts: Share | None = None
    """SD: the share that watches for danger. By default 0.7 for `paper`, 0.1 for `original`."""
    safety_threshold: Share = 0.8
    """ST: the chance that producers forage nearby in an iteration, rather than flee."""

    @property
    def producer_count(self) -> int:
        return max(1, self._count(self.producers))

    @property
    def scout_count(self) -> int:
        return self._count(_DEFAULT_SCOUTS[self.variant] if self.scouts is None else self.scouts)

    def _count(self, share: float) -> int:
        # Rounded first, as 0.07 * 100 is a hair above 7.
        return math.ceil(round(share * self.population, 9))

    @property
    def evaluations(self) -> int:
        second_moves = self.scout_count * self.iterations if self.variant == "original" else 0
        return super().evaluations + second_moves

    def iterate(self, search: Search, rng: np.random.Generator) -> Iterator[None]:
        x = search.sample(self.population, rng)
        f = search.evaluate(x)
        shape = (self.population, search.dimensions)
        normal, uniform = normal_noise(shape, rng), uniform_noise(-1, 1, shape, rng)
        step = paper_step if self.variant == "paper" else original_step
        scouts = self.scout_count
        while True:
            yield
            draws = Draws(
                alarm=rng.random(),
                scouts=rng.permutation(self.population)[:scouts],
                alpha=1 - rng.random(self.population),
                normal=normal(),
                uniform=uniform(),
            )
            x, f = step(self, search, x, f, draws)


def paper_step(
    options: Ssa, search: Search, x: Points, f: Floats, draws: Draws
) -> tuple[Points, Floats]:
    """One iteration of Algorithm 1."""
    rank = np.empty(len(x), np.intp)
    rank[f.argsort(kind="stable")] = np.arange(1, len(x) + 1)
    role = np.full(len(x), _SCROUNGING)
    role[rank <= options.producer_count] = (
        _FORAGING if draws.alarm < options.safety_threshold else _FLEEING
    )
    role[draws.scouts] = np.where(f[draws.scouts] > search.best_loss, _SCOUTING, _ON_ELITE)
    shrink = _shrink(rank, draws.alpha, options)
    _paper_moves(
        x, search.best, role, shrink, draws.normal, draws.uniform, search.lower, search.upper
    )
    return x, search.evaluate(x)


@Kernel
def _paper_moves(
    x: Points,
    elite: Points,
    roles: Ints,
    shrink: Points,
    normal: Points,
    uniform: Points,
    lower: Points,
    upper: Points,
) -> None:
    """Algorithm 1's line numbers stand beside the moves."""
    for i in range(len(x)):
        role, factor = roles[i], shrink[i, 0]
        for j in range(len(elite)):
            w = x[i, j]
            if role == _FORAGING:
                w = w * factor  # 18
            elif role == _FLEEING:
                w = w + normal[i, j]  # 20
            elif role == _SCROUNGING:
                w = elite[j] + abs(w - elite[j]) * normal[i, j]  # 24
            elif role == _SCOUTING:
                w = elite[j] + abs(w - elite[j]) * uniform[i, j]  # 28
            else:
                w = elite[j] + _SIGMA * normal[i, j]  # 30
            x[i, j] = min(max(w, lower[j]), upper[j])


def original_step(
    options: Ssa, search: Search, x: Points, f: Floats, draws: Draws
) -> tuple[Points, Floats]:
    """One iteration of Xue and Shen's equations 3 to 5. A bird uses the draws of its rank."""
    order = f.argsort(kind="stable")
    worst, f_worst = x[order[-1]].copy(), f[order[-1]]

    def attempt(birds: Ints, moved: Points, ceilings: Floats | None = None) -> Floats:
        losses = search.evaluate(moved, ceilings)
        keep_better(x, f, birds, moved, losses)
        return losses

    p = options.producer_count
    producers, scroungers = order[:p], order[p:]
    if draws.alarm < options.safety_threshold:  # (3)
        produced = x[producers] * _shrink(np.arange(1, p + 1), draws.alpha[:p], options)
    else:
        produced = x[producers] + draws.normal[:p, :1]
    leader = produced[attempt(producers, search.clip(produced)).argmin()]

    moved = np.empty_like(x[p:])  # (4)
    _scrounge(
        moved, x, order, leader, worst, draws.normal, draws.uniform, search.lower, search.upper
    )
    attempt(scroungers, moved, ceilings=f[scroungers])

    scouts = order[draws.scouts]  # (5)
    moved = search.best + draws.normal[draws.scouts] * np.abs(x[scouts] - search.best)
    is_best = f[scouts] <= search.best_loss
    if len(best := scouts[is_best]):
        k, gap = draws.uniform[draws.scouts[is_best], :1], f[best, None] - f_worst + _EPSILON
        moved[is_best] = x[best] + k * np.abs(x[best] - worst) / gap
    attempt(scouts, search.clip(moved))
    return x, f


@Kernel
def _scrounge(
    moved: Points,
    x: Points,
    order: Ints,
    leader: Points,
    worst: Points,
    normal: Points,
    signs: Points,
    lower: Points,
    upper: Points,
) -> None:
    """Equation 4, for the birds that come after the producers in `order`."""
    for n in range(len(moved)):
        i = len(x) - len(moved) + n
        bird = x[order[i]]
        if i < len(x) // 2:
            total = np.float32(0)
            for j in range(len(leader)):
                total += math.copysign(bird[j] - leader[j], signs[i, j])
            offset = np.float32(total / len(leader))
            for j in range(len(leader)):
                moved[n, j] = min(max(leader[j] + offset, lower[j]), upper[j])
        else:
            # Numba's exp would not be vectorised. So e = exp(u) - 1 comes from its series, for an
            # exponent that has been halved until it is small, and is then doubled back.
            q, factor = normal[i, 0], np.float32(0.5**_HALVINGS / ((i + 1) * (i + 1)))
            for j in range(len(leader)):
                u = min(max((worst[j] - bird[j]) * factor, -_LARGEST_U), _LARGEST_U)
                e = u + u * u * (_C2 + u * (_C3 + u * (_C4 + u * _C5)))
                for _ in range(_HALVINGS):
                    e = e * e + (e + e)
                moved[n, j] = min(max(q + q * e, lower[j]), upper[j])


def _shrink(rank: Ints, alpha: Floats, options: Ssa) -> Points:
    """The column of factors exp(-i / (αT)) by which foraging producers move."""
    return np.exp(-rank / (alpha * options.iterations)).astype(np.float32)[:, None]
