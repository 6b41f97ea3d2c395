"""Fits one algorithm on several subsets of the readings at once, so that they can share a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.learners.learner import Learned, Learner, learn_all
from service.core.models.anchored import AnchoredCurve, AnchoredSetup
from service.core.models.blend import PARTS, BlendSetup, weigh
from service.core.models.fitted import Curve, features_of
from service.core.models.paper import PaperSetup
from service.core.models.site_law import completed_log_ppv
from service.core.readings import Readings
from service.core.schedule import Progress, Schedule
from service.core.spec import Recipe

INNER_FOLDS = 5

Setup = TypeVar("Setup")


@dataclass(frozen=True)
class Fit:
    curve: Curve
    learned: Learned | None = None
    parts: list[tuple[float, AnchoredCurve]] = field(default_factory=list)
    """For a blend: the weight and the curve of each part."""


def fit_learner(
    learner: Learner,
    recipe: Recipe,
    readings: Readings,
    subsets: Sequence[Mask],
    seed: int,
    schedule: Schedule,
) -> list[Fit]:
    setups: Sequence[AnchoredSetup | PaperSetup]
    if recipe == "paper":
        setups = [PaperSetup.of(readings.take(rows)) for rows in subsets]
    else:
        setups = _set_up(AnchoredSetup.of, readings, subsets, schedule.stage(0, 0.1))
    learned = learn_all(learner, [each.problem for each in setups], seed, schedule.stage(0.1, 1))
    return [Fit(setups[n].curve(each.function), each) for n, each in enumerate(learned)]


def fit_blend(
    learner: Learner, readings: Readings, subsets: Sequence[Mask], seed: int, schedule: Schedule
) -> list[Fit]:
    """Each subset's weights come from blasts held out inside that subset."""
    inner = [readings.blast % INNER_FOLDS == fold for fold in range(INNER_FOLDS)]

    def inner_splits(rows: Mask) -> list[tuple[Mask, Mask]]:
        splits = [(rows & ~fold, rows & fold) for fold in inner]
        exact = readings.exact
        return [(train, test) for train, test in splits if test.any() and exact[train].any()]

    # Under the default folds many of these coincide: there are 16 fits rather than 36.
    wanted = [*subsets, *(train for rows in subsets for train, _ in inner_splits(rows))]
    distinct = {rows.tobytes(): rows for rows in wanted}
    setups = _set_up(BlendSetup.of, readings, list(distinct.values()), schedule.stage(0, 0.4))
    problems = [setup.richest.problem for setup in setups]
    learned = learn_all(learner, problems, seed, schedule.stage(0.4, 1))
    fitted = dict(zip(distinct, zip(setups, learned, strict=True), strict=True))

    def part_errors(train: Mask, test: Mask) -> Floats:
        setup, networks = fitted[train.tobytes()]
        held_out = readings.take(test)
        medians = [part.median(held_out.inputs) for part in setup.parts(networks.function)]
        errors: Floats = (completed_log_ppv(held_out, setup.law) - np.log(medians)).T
        return errors

    def blend(rows: Mask) -> Fit:
        setup, networks = fitted[rows.tobytes()]
        weights = np.eye(len(PARTS))[0]
        if splits := inner_splits(rows):
            errors = np.vstack([part_errors(train, test) for train, test in splits])
            blast = np.concatenate([readings.blast[test] for _, test in splits])
            weights = weigh(errors, blast, has_inputs=bool(features_of(setup.richest.base)))
        parts = list(zip(weights.tolist(), setup.parts(networks.function), strict=True))
        return Fit(setup.mix(networks.function, weights), networks, parts)

    return [blend(rows) for rows in subsets]


def _set_up(
    build: Callable[[Readings], Setup],
    readings: Readings,
    subsets: Sequence[Mask],
    schedule: Schedule,
) -> list[Setup]:
    return schedule.run([partial(_build, build, readings, rows) for rows in subsets])


def _build(
    build: Callable[[Readings], Setup], readings: Readings, rows: Mask, progress: Progress
) -> Setup:
    return build(readings.take(rows))
