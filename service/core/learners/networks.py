"""Networks whose weights are all trained: by a population optimiser, or by back-propagation."""

from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import Field, JsonValue, create_model

from service.core.learners.functions import Network
from service.core.learners.learner import Cost, Hidden, Learned, Learner, LearningTask
from service.core.learners.network.gradient import backpropagate, polish
from service.core.learners.network.layout import Activation, Layout
from service.core.learners.network.loss import ErrorKind, Loss
from service.core.learners.network.population import population_loss
from service.core.optimisers import OPTIMISERS
from service.core.optimisers.search import Iterations, Optimiser, minimise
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
    weight_limit: float = Field(3.0, gt=0, le=100)
    """The search keeps every weight within plus or minus this."""
    patience: Iterations | None = None
    """Stop after this many iterations in a row without improvement."""
    polish: bool = False
    """Follow the search with gradient descent (L-BFGS)."""

    def learn(self, problem: LearningTask, rng: np.random.Generator, progress: Progress) -> Learned:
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
        best = polish(loss, found.best, POLISH_ITERATIONS).best if self.polish else found.best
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
    """The SSA validated's network. The base class has the BBO validated's."""

    hidden: Hidden = 48
    """The number of hidden neurons."""
    activation: Activation = "relu"
    loss: ErrorKind = "absolute"


def _searched_by(name: str, optimiser: type[Optimiser]) -> type[Learner]:
    """The learner whose flat options are the network's and the optimiser's together."""
    network = _WideSearchedNetwork if name in {"ssa", "ga"} else SearchedNetwork
    bases: Any = (optimiser, network)
    learner = cast(
        "type[Learner]",
        create_model(
            f"{optimiser.__name__}Ann",
            __base__=bases,
            __module__=__name__,
            __doc__=f"A network whose weights are searched by {name.upper()}.",
        ),
    )
    short_search = {"population": 30, "iterations": 60, "budget": 2000}
    learner.anchored = {
        **_SMALL_NETWORKS,
        **{key: value for key, value in short_search.items() if key in optimiser.model_fields},
        "weight_limit": 1.0,
        "polish": True,
        # A search with no population is deterministic, so its members would all be alike.
        "members": _SMALL_NETWORKS["members"] if "population" in optimiser.model_fields else 1,
    }
    return learner


SEARCHED = {f"{name}-ann": _searched_by(name, each) for name, each in OPTIMISERS.items()}
# Pool processes find a learner's class by its module and name.
globals().update({learner.__name__: learner for learner in SEARCHED.values()})
