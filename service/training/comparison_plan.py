"""Expand a comparison into its training runs. The same request always gives the same order."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import product

from service.core.comparison.leaderboard import Options
from service.core.comparison.ranking import BASELINE
from service.core.errors import Refusal
from service.core.spec import Recipe, TrainingSpec, Validation
from service.core.training.algorithms import find_algorithm
from service.training.comparison_schemas import MOST_RUNS, Candidate, ComparisonRequest

# The leaderboard reads every run's held-out predictions.
MOST_PREDICTIONS = 10_000_000


@dataclass(frozen=True, slots=True)
class Lane:
    """A candidate, or one ablation of it."""

    name: str
    candidate: Candidate
    recipe: Recipe
    without: str | None

    def settings(self) -> list[Options]:
        grid = self.candidate.grid
        return [
            {**self.candidate.options, **setting, **dict(zip(grid, values, strict=True))}
            for setting in self.candidate.settings or [{}]
            for values in product(*grid.values())
        ]

    def size(self) -> int:
        """How many settings there are, without listing them."""
        points = math.prod(len(values) for values in self.candidate.grid.values())
        return points * max(1, len(self.candidate.settings))


@dataclass(frozen=True, slots=True)
class PlannedRun:
    spec: TrainingSpec
    features: list[str]


def seeds_of(request: ComparisonRequest) -> range:
    return range(request.seed, request.seed + request.repeats)


def lanes_of(request: ComparisonRequest) -> list[Lane]:
    candidates = list(request.candidates)
    if not any(c.algorithm == BASELINE and c.name in (None, BASELINE) for c in candidates):
        candidates.append(Candidate(algorithm=BASELINE))
    listed = Counter(each.algorithm for each in candidates if each.name is None)
    lanes = []
    for candidate in candidates:
        algorithm = candidate.algorithm
        shared = request.recipe if request.recipe in find_algorithm(algorithm).recipes else None
        recipe = candidate.recipe or shared or "anchored"
        plain = listed[algorithm] == 1 or algorithm == BASELINE
        name = candidate.name or (algorithm if plain else f"{algorithm} ({recipe})")
        omissions = (None, *dict.fromkeys(candidate.ablate))
        lanes += [Lane(name, candidate, recipe, without) for without in omissions]
    return lanes


def plan_runs(request: ComparisonRequest, features: list[str], readings: int) -> list[PlannedRun]:
    """By lane, then setting, then seed. Refuses a comparison that is unsound or too large."""
    lanes = lanes_of(request)
    _check_size(sum(lane.size() for lane in lanes) * request.repeats, readings)
    _check_names(lanes)
    for lane in lanes:
        try:
            _check_lane(lane, features)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"Candidate {lane.name!r}: {refusal}") from None
    validation = Validation(**request.validation.model_dump(exclude={"dataset_id"}))
    return [
        PlannedRun(
            TrainingSpec(
                algorithm=lane.candidate.algorithm,
                recipe=lane.recipe,
                options=options,
                validation=validation,
                seed=seed,
            ),
            [name for name in features if name != lane.without],
        )
        for lane in lanes
        for options in lane.settings()
        for seed in seeds_of(request)
    ]


def _check_size(runs: int, readings: int) -> None:
    most = min(MOST_RUNS, MOST_PREDICTIONS // max(readings, 1))
    if runs > most:
        raise Refusal(
            "too_many_runs",
            f"The comparison needs {runs:,} runs, and the limit for {readings:,} readings is "
            f"{most}. Lower `repeats`, or shorten `grid`, `settings` or `ablate`.",
        )


def _check_names(lanes: list[Lane]) -> None:
    ((name, count),) = Counter(lane.name for lane in lanes if not lane.without).most_common(1)
    if count > 1:
        raise Refusal(
            "duplicate_candidate", f"Two candidates are called {name!r}. Give one another `name`."
        )


def _check_lane(lane: Lane, features: list[str]) -> None:
    candidate = lane.candidate
    if lane.without and lane.without not in features:
        raise Refusal(
            "unknown_input",
            f"`ablate` names {lane.without!r}, which is not among the comparison's `features`: "
            f"{', '.join(features) or 'there are none'}.",
        )
    in_settings = {name for setting in candidate.settings for name in setting}
    if twice := (candidate.options.keys() | in_settings) & candidate.grid.keys():
        raise Refusal(
            "conflicting_fields",
            f"`{min(twice)}` is in `grid`, so remove it from `options` and `settings`.",
        )
    for options in lane.settings():
        find_algorithm(candidate.algorithm).resolve(lane.recipe, options)
