"""Strohmann and Grudic (2002), minimax probability machine regression.

Its solution is least squares on Gaussian kernel columns. Epsilon enters only the probability bound.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field, JsonValue

from service.core.arrays import Floats
from service.core.base import Record
from service.core.learners.functions import Kernels, gaussians
from service.core.learners.learner import Cost, Decay, Learned, Learner, LearningTask
from service.core.learners.ridge import fit_heights, ridge_cost
from service.core.schedule import Progress


class ProbabilityBound(Record):
    """MPMR's distribution-free guarantee, from the mean square of the held-out errors."""

    epsilon_mm_s: float
    one_sided: float
    """The least probability that a reading is no more than epsilon above the prediction."""
    two_sided: float
    """The least probability that a reading is within epsilon of the prediction."""


class Mpmr(Learner):
    """Minimax probability machine regression with Gaussian kernels."""

    anchored: ClassVar[dict[str, JsonValue]] = {"width": 3.0, "decay": 2.0, "epsilon": 0.2}

    width: float = Field(0.9, ge=0.01, le=100)
    """The kernels' deviation, in scaled inputs."""
    epsilon: float = Field(0.002, ge=1e-6, le=1)
    """The half-width of the error tube, as a share of the range of the readings."""
    centres: int = Field(200, ge=1, le=2000)
    """The most kernels. With more distinct readings than this, a random sample carries them."""
    decay: Decay = 1e-3
    """The penalty on the sum of squared kernel heights."""

    def learn(self, problem: LearningTask, rng: np.random.Generator, progress: Progress) -> Learned:
        centres = rng.permutation(np.unique(problem.x, axis=0))[: self.centres]
        heights, bias = fit_heights(
            lambda x: gaussians(x, centres, self.width), problem, self.decay
        )
        return Learned(Kernels(centres=centres, width=self.width, heights=heights, bias=bias))

    def cost(self, rows: int, inputs: int) -> Cost:
        return ridge_cost(rows, inputs, min(rows, self.centres))

    def probability_bound(self, errors_mm_s: Floats, range_mm_s: float) -> ProbabilityBound:
        epsilon = self.epsilon * range_mm_s
        ratio = float(np.mean(np.square(errors_mm_s))) / max(epsilon**2, 1e-24)
        return ProbabilityBound(
            epsilon_mm_s=epsilon, one_sided=1 / (1 + ratio), two_sided=max(0, 1 - ratio)
        )
