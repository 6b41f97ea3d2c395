"""Holds out whole blasts, since the readings of one blast are not independent."""

from dataclasses import dataclass

import numpy as np

from service.core.arrays import Ints, Mask
from service.core.readings import Readings
from service.core.spec import TrainingSpec

NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Split:
    fold: Ints
    """The fold in which each row is held out."""
    kept: Mask
    """The rows of the model that is stored."""

    @property
    def tests(self) -> list[Mask]:
        return [self.fold == fold for fold in range(self.fold.max() + 1)]


def split_by_blast(readings: Readings, spec: TrainingSpec) -> Split:
    validation, count = spec.validation, readings.blast_count
    if validation.method == "holdout":
        seed = spec.seed if validation.seed is None else validation.seed
        tested = max(2, round(validation.test_fraction * count))
        held_out = _shuffled(count, seed)[readings.blast] < tested
        return Split(np.where(held_out, 0, NEVER_HELD_OUT), ~held_out)
    order = np.arange(count) if validation.seed is None else _shuffled(count, validation.seed)
    return Split(order[readings.blast] % validation.folds, np.ones(len(readings), bool))


def _shuffled(count: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(count)
