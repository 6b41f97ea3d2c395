"""Tiny searches that have the kernels compiled, or loaded, before any job needs them."""

import numpy as np

from service.core.learners.learner import Learner, LearningTask
from service.core.learners.networks import BboAnn, GaAnn, PsoAnn, SsaAnn
from service.core.schedule import ignore_progress

DEFAULT_SEARCH = SsaAnn(population=4, iterations=1, polish=True)
"""It runs all that `auto` does."""
EVERY_SEARCH = (
    DEFAULT_SEARCH,
    PsoAnn(population=4, iterations=1),
    GaAnn(population=4, iterations=1),
    BboAnn(population=4, iterations=1),
    SsaAnn(population=4, iterations=1, variant="original"),
)


def rehearse(learner: Learner) -> None:
    task = LearningTask(x=np.eye(2), y=np.ones(2), row_weights=np.ones(2))
    learner.learn(task, np.random.default_rng(0), ignore_progress)
