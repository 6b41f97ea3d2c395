"""Holds out whole blasts, since the readings of one blast are not independent."""

import math
from dataclasses import dataclass

import numpy as np

from service.core.arrays import Ints, Mask
from service.core.readings import Readings
from service.core.spec import TrainingSpec

NEVER_HELD_OUT = -1

# In time order, the first blasts are only trained on, and the rest are predicted in steps.
FIRST_SHARE, LEAST_FIRST_BLASTS = 0.3, 3
STEPS = 5


@dataclass(frozen=True)
class Split:
    fold: Ints
    """The fold in which each row is held out."""
    kept: Mask
    """The rows of the model that is stored."""
    in_time: bool = False
    """Whether each fold is predicted from the earlier ones alone."""

    @property
    def tests(self) -> list[Mask]:
        return [self.fold == fold for fold in range(self.fold.max() + 1)]

    @property
    def trains(self) -> list[Mask]:
        folds = range(self.fold.max() + 1)
        return [self.fold < fold if self.in_time else self.fold != fold for fold in folds]


def split_by_blast(readings: Readings, spec: TrainingSpec) -> Split:
    validation, count = spec.validation, readings.blast_count
    if validation.method == "holdout":
        seed = spec.seed if validation.seed is None else validation.seed
        tested = max(2, round(validation.test_fraction * count))
        held_out = _shuffled(count, seed)[readings.blast] < tested
        return Split(np.where(held_out, 0, NEVER_HELD_OUT), ~held_out)
    order = np.arange(count) if validation.seed is None else _shuffled(count, validation.seed)
    return Split(order[readings.blast] % validation.folds, np.ones(len(readings), bool))


def split_in_time(readings: Readings, steps: int = STEPS) -> Split:
    """At most `steps` equal runs of blasts. There are none if the blasts are too few."""
    count, blast = readings.blast_count, readings.blast
    first = max(math.ceil(FIRST_SHARE * count), LEAST_FIRST_BLASTS)
    first = max(first, blast[readings.exact].min(initial=count) + 1)
    length = max(math.ceil((count - first) / steps), 1)
    is_scored = (blast >= first) & readings.exact[blast >= first].any()
    step = np.where(is_scored, (blast - first) // length, NEVER_HELD_OUT)
    return Split(step, np.ones(len(readings), bool), in_time=True)


def _shuffled(count: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(count)
