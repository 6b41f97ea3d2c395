"""Huang, Zhu and Siew (2006), "Extreme learning machine: theory and applications"."""

from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from service.core.arrays import Floats
from service.core.learners.functions import Network
from service.core.learners.learner import Cost, Hidden, Learned, Learner, LearningTask
from service.core.learners.network.layout import Activation, Layout, Reals, activate
from service.core.learners.ridge import fit_heights, ridge_cost
from service.core.schedule import Progress


class Elm(Learner):
    """An extreme learning machine: random hidden neurons and a least-squares output."""

    anchored: ClassVar[dict[str, JsonValue]] = {"members": 4, "decay": 2.0}

    hidden: Hidden = 15
    """The number of hidden neurons."""
    activation: Activation = "sigmoid"

    def learn(self, problem: LearningTask, rng: np.random.Generator, progress: Progress) -> Learned:
        layout = Layout(problem.x.shape[1], self.hidden, self.activation)
        vector = rng.uniform(-1, 1, layout.size)
        weights = layout.unpack(vector)

        def neurons(x: Floats) -> Reals:
            return activate(self.activation, x @ weights.hidden.T + weights.hidden_bias)

        weights.output[:], weights.output_bias[...] = fit_heights(neurons, problem, self.decay)
        return Learned(Network.of(layout, vector))

    def cost(self, rows: int, inputs: int) -> Cost:
        return ridge_cost(rows, inputs, self.hidden)
