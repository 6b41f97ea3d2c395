"""What every learner is given, what it gives back, and how its members are trained and joined."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from service.core.arrays import Floats
from service.core.base import Request
from service.core.learners.functions import Function
from service.core.schedule import Progress, Schedule

Hidden = Annotated[int, Field(ge=1, le=500)]
Decay = Annotated[float, Field(ge=0, le=1e6)]


@dataclass(frozen=True)
class LearningTask:
    x: Floats
    y: Floats
    row_weights: Floats
    """What each row is worth, where an independent reading is worth 1."""


@dataclass(frozen=True)
class Learned:
    function: Function
    history: Floats = field(default_factory=lambda: np.zeros(0))
    """The lowest loss after each iteration, if the learner iterates."""
    evaluations: int = 0


class Cost(NamedTuple):
    """What training one member takes."""

    operations: float
    bytes: float


class Learner(Request):
    """A learner's settings, with the papers' values as defaults."""

    anchored: ClassVar[dict[str, JsonValue]]
    """The defaults that differ under the `anchored` recipe."""

    members: int = Field(1, ge=1, le=50)
    """How many models are trained from different random starts and averaged."""
    decay: Decay = 0.0
    """The penalty on the sum of squared weights, against the summed error of the readings."""

    @abstractmethod
    def learn(
        self, problem: LearningTask, rng: np.random.Generator, progress: Progress
    ) -> Learned: ...

    @abstractmethod
    def cost(self, rows: int, inputs: int) -> Cost: ...


def learn_all(
    learner: Learner, problems: Sequence[LearningTask], seed: int, schedule: Schedule
) -> list[Learned]:
    """Train every member on every problem, and average each problem's members.

    A member's random numbers depend on the seed and its own number alone, so neither the number
    of processes nor the other problems can change it.
    """
    count = learner.members
    tasks = [
        partial(learner.learn, problem, np.random.default_rng([seed, member]))
        for problem in problems
        for member in range(count)
    ]
    members = schedule.run(tasks)
    return [_join(members[start : start + count]) for start in range(0, len(members), count)]


def _join(members: list[Learned]) -> Learned:
    functions: list[Any] = [member.function for member in members]
    evaluations = sum(member.evaluations for member in members)
    return Learned(type(functions[0]).mean(functions), members[0].history, evaluations)
