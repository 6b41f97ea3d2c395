"""Networks whose weights are all trained: by a population optimiser, or by back-propagation."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field, JsonValue

from service.core.learners.functions import Network
from service.core.learners.learner import Cost, Hidden, Learned, Learner, LearningTask
from service.core.learners.network.gradient import backpropagate, polish
from service.core.learners.network.layout import Activation, Layout
from service.core.learners.network.loss import ErrorKind, Loss
from service.core.optimisers.bbo import Bbo
from service.core.optimisers.direct import Direct
from service.core.optimisers.ga import Ga
from service.core.optimisers.pso import Pso
from service.core.optimisers.search import Iterations, Optimiser, minimise
from service.core.optimisers.ssa import Ssa
from service.core.schedule import Progress

# A search that a polish follows has only to find a good start, for which a sample of rows will do.
SEARCH_ROWS = 1000
POLISH_ITERATIONS = 100
# Measured against scoring a candidate in a batch: a gradient in float64, and a candidate's move.
_GRADIENT_COST = 10
_MOVE_COST_ROWS = 50
_POPULATION_COPIES = 12

_SMALL_NETWORKS: dict[str, JsonValue] = {
    "hidden": 6,
    "activation": "tanh",
    "loss": "squared",
    "members": 4,
    "decay": 4.0,
}
_POLISHED_NETWORKS = _SMALL_NETWORKS | {"iterations": 60, "weight_limit": 1.0, "polish": True}


class NetworkLearner(Learner):
    hidden: Hidden = 5
    """The number of hidden neurons."""
    activation: Activation = "sigmoid"
    loss: ErrorKind = "squared"

    def layout(self, inputs: int) -> Layout:
        return Layout(inputs, self.hidden, self.activation)

    def training_loss(self, problem: LearningTask) -> Loss:
        decay = self.decay / problem.row_weights.sum()
        layout = self.layout(problem.x.shape[1])
        return Loss(layout, problem.x, problem.y, self.loss, decay, problem.row_weights)


class Backpropagation(NetworkLearner):
    """A network trained by back-propagation."""

    anchored: ClassVar[dict[str, JsonValue]] = _SMALL_NETWORKS | {"epochs": 500}

    hidden: Hidden = 33
    """The number of hidden neurons."""
    activation: Activation = "relu"
    learning_rate: float = Field(0.01, gt=0, le=1)
    epochs: Iterations = 1000
    goal: float = Field(1e-5, ge=0, le=1)
    """Training stops once the loss is this low."""

    def learn(self, problem: LearningTask, rng: np.random.Generator, progress: Progress) -> Learned:
        loss = self.training_loss(problem)
        start = loss.layout.random_weights(rng)
        found = backpropagate(
            loss, start, learning_rate=self.learning_rate, epochs=self.epochs, goal=self.goal
        )
        return Learned(Network.of(loss.layout, found.best), found.history, found.evaluations)

    def cost(self, rows: int, inputs: int) -> Cost:
        return Cost(_GRADIENT_COST * self.epochs * rows * self.layout(inputs).size, 0)


class SearchedNetwork(NetworkLearner, Optimiser):
    """Joined with an optimiser, it makes a learner whose options are those of both."""

    anchored: ClassVar[dict[str, JsonValue]] = _POLISHED_NETWORKS | {"population": 30}

    weight_limit: float = Field(3.0, gt=0, le=100)
    """The search keeps every weight within plus or minus this."""
    patience: Iterations | None = None
    """Stop after this many iterations in a row without improvement."""
    polish: bool = False
    """Follow the search with gradient descent (L-BFGS)."""

    def learn(self, problem: LearningTask, rng: np.random.Generator, progress: Progress) -> Learned:
        # Here, because it imports Numba, which the API has no use for.
        from service.core.learners.network.population import population_loss

        loss = self.training_loss(problem)
        searched = loss
        if self.polish and len(problem.y) > SEARCH_ROWS:
            rows = rng.choice(len(problem.y), SEARCH_ROWS, replace=False)
            weights = problem.row_weights[rows]
            searched = replace(loss, x=problem.x[rows], y=problem.y[rows], row_weights=weights)
        limit = np.full(loss.layout.size, self.weight_limit)
        objective = population_loss(searched)
        found = minimise(
            self, objective, -limit, limit, rng, patience=self.patience, progress=progress
        )
        best = polish(loss, found.best, POLISH_ITERATIONS) if self.polish else found.best
        return Learned(Network.of(loss.layout, best), found.history, found.evaluations)

    def cost(self, rows: int, inputs: int) -> Cost:
        size = self.layout(inputs).size
        searched_rows = min(rows, SEARCH_ROWS) if self.polish else rows
        search = self.evaluations * (searched_rows + _MOVE_COST_ROWS)
        descent = _GRADIENT_COST * POLISH_ITERATIONS * rows if self.polish else 0
        return Cost(
            size * (search + descent), 4 * _POPULATION_COPIES * size * self.largest_batch(size)
        )


class _WideSearchedNetwork(SearchedNetwork):
    """The SSA paper's network. The base class has the BBO paper's."""

    hidden: Hidden = 48
    """The number of hidden neurons."""
    activation: Activation = "relu"
    loss: ErrorKind = "absolute"


class SsaAnn(Ssa, _WideSearchedNetwork):
    """A network whose weights are searched by SSA."""


class GaAnn(Ga, _WideSearchedNetwork):
    """A network whose weights are searched by GA."""


class PsoAnn(Pso, SearchedNetwork):
    """A network whose weights are searched by PSO."""


class BboAnn(Bbo, SearchedNetwork):
    """A network whose weights are searched by BBO."""


class DirectAnn(Direct, SearchedNetwork):
    """A network whose weights are searched by DIRECT."""

    # The search is deterministic, so further members would all be alike.
    anchored: ClassVar[dict[str, JsonValue]] = _POLISHED_NETWORKS | {"budget": 2000, "members": 1}
