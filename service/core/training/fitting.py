"""Fits one algorithm on several subsets of the readings at once, so that they can share a pool."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeVar

import numpy as np

from service.core.arrays import Floats, Mask
from service.core.learners.learner import Learned, Learner, learn_all
from service.core.models.anchored import AnchoredSetup
from service.core.models.blend import PARTS, BlendSetup, weigh
from service.core.models.fitted import Curve, features_of
from service.core.models.paper import PaperSetup
from service.core.models.site_law import completed_log_ppv
from service.core.readings import Readings
from service.core.schedule import Progress, Schedule
from service.core.spec import Recipe

INNER_FOLDS = 5

Setup = TypeVar("Setup")
InnerSplit = tuple[Mask, Mask]


@dataclass(frozen=True)
class Fit:
    curve: Curve
    learned: Learned | None = None
    hindsight: Floats | None = None
    """For every reading, what drift adds to the curve's ln PPV at the time of its blast."""
    parts: list[tuple[float, "Fit"]] = field(default_factory=list)
    """For a blend: the weight and the fit of each part."""


@dataclass(frozen=True)
class Subsets:
    """The rows of each fit that is wanted."""

    folds: Sequence[Mask]
    steps: Sequence[Mask]
    """Ever longer runs of the first blasts."""
    whole: Sequence[Mask]
    """All the rows, unless a fold's fit is the one that is stored."""

    @property
    def all(self) -> list[Mask]:
        return [*self.folds, *self.steps, *self.whole]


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
        setups = _set_up(_anchored_setup, readings, subsets, schedule.stage(0, 0.1))
    learned = learn_all(learner, [each.problem for each in setups], seed, schedule.stage(0.1, 1))
    return [Fit(setups[n].curve(each.function), each) for n, each in enumerate(learned)]


def _anchored_setup(readings: Readings, rows: Mask) -> AnchoredSetup:
    return AnchoredSetup.of(readings.take(rows))


def fit_blend(
    learner: Learner, readings: Readings, subsets: Subsets, seed: int, schedule: Schedule
) -> list[Fit]:
    """Each subset's weights come from blasts held out inside that subset."""
    inner = _inner_splits(readings, subsets)
    wanted = [*subsets.all, *(train for splits in inner for train, _ in splits)]
    distinct = {rows.tobytes(): rows for rows in wanted}
    setups = _set_up(BlendSetup.of, readings, list(distinct.values()), schedule.stage(0, 0.5))
    problems = [setup.richest.problem for setup in setups]
    # A fit that only weighs others can do with half of the networks.
    asked = len({rows.tobytes() for rows in subsets.all})
    fewer = learner.model_copy(update={"members": math.ceil(learner.members / 2)})
    learned = learn_all(fewer, problems[asked:], seed, schedule.stage(0.5, 0.6))
    learned = learn_all(learner, problems[:asked], seed, schedule.stage(0.6, 1)) + learned
    fitted = dict(zip(distinct, zip(setups, learned, strict=True), strict=True))

    @cache
    def parts(key: bytes) -> list[Fit]:
        setup, networks = fitted[key]
        curves = setup.parts(networks.function)
        return [Fit(curve, None, each) for curve, each in zip(curves, setup.hindsight, strict=True)]

    def part_errors(train: Mask, test: Mask) -> Floats:
        held_out, (setup, _) = readings.take(test), fitted[train.tobytes()]
        medians = [part.curve.median(held_out.inputs) for part in parts(train.tobytes())]
        predicted = np.log(medians) + setup.hindsight[:, test]
        errors: Floats = (completed_log_ppv(held_out, setup.law) - predicted).T
        return errors

    def blend(rows: Mask, splits: list[InnerSplit]) -> Fit:
        setup, networks = fitted[rows.tobytes()]
        errors = np.vstack([np.zeros((0, len(PARTS))), *(part_errors(*each) for each in splits)])
        tested = np.any([np.zeros(len(rows), bool), *(test for _, test in splits)], axis=0)
        has_inputs = bool(features_of(setup.richest.base))
        weights = weigh(errors, tested.sum(), len(np.unique(readings.blast[tested])), has_inputs)
        weighted = list(zip(weights.tolist(), parts(rows.tobytes()), strict=True))
        curve = setup.mix(networks.function, weights)
        return Fit(curve, networks, weights @ setup.hindsight, weighted)

    return [blend(rows, splits) for rows, splits in zip(subsets.all, inner, strict=True)]


def _inner_splits(readings: Readings, subsets: Subsets) -> list[list[InnerSplit]]:
    """The (train, test) rows that weigh each subset's blend. Most are fits that exist anyway.

    The whole is weighed on the folds and the steps together, and a step on the steps before it.
    A fold that is only scored makes do with two inner folds, which under the default folds it
    shares with its neighbours.
    """
    inner = [readings.blast % INNER_FOLDS == fold for fold in range(INNER_FOLDS)]

    def across(rows: Mask, folds: Sequence[int]) -> list[InnerSplit]:
        tests = [inner[fold % INNER_FOLDS] for fold in folds]
        splits = [(rows & ~test, rows & test) for test in tests]
        return [
            (train, test) for train, test in splits if test.any() and readings.exact[train].any()
        ]

    every, steps = range(INNER_FOLDS), subsets.steps
    forward = [
        (train, later & ~train)
        for train, later in zip(steps, [*steps[1:], *subsets.whole], strict=False)
    ]
    return [
        *(
            across(rows, (n - 1, n + 1) if subsets.whole else every)
            for n, rows in enumerate(subsets.folds)
        ),
        *(forward[:step] for step in range(len(steps))),
        *(across(rows, every) + forward for rows in subsets.whole),
    ]


def _set_up(
    build: Callable[[Readings, Mask], Setup],
    readings: Readings,
    subsets: Sequence[Mask],
    schedule: Schedule,
) -> list[Setup]:
    return schedule.run([partial(_build, build, readings, rows) for rows in subsets])


def _build(
    build: Callable[[Readings, Mask], Setup], readings: Readings, rows: Mask, progress: Progress
) -> Setup:
    return build(readings, rows)
