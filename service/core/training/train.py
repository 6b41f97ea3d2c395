"""Readings and a specification in; a fitted model and an honest account of it out."""

from collections.abc import Callable

import numpy as np

from service.core.arrays import Mask
from service.core.errors import Refusal
from service.core.models.laws import Law
from service.core.models.site_law import fit_site_law
from service.core.models.station_effects import StationEffects
from service.core.readings import Readings
from service.core.schedule import OrderedMap, Progress, Schedule, ignore_progress
from service.core.spec import TrainingSpec
from service.core.training.algorithms import LawAlgorithm, find_algorithm
from service.core.training.feasibility import can_learn, check_feasible
from service.core.training.fitting import Fit
from service.core.training.report_builder import CrossValidatedFit, Trained, build_trained
from service.core.training.splits import Split, split_by_blast

FitSubsets = Callable[[list[Mask]], list[Fit]]


def train(
    readings: Readings,
    spec: TrainingSpec,
    *,
    independent: Readings | None = None,
    run: OrderedMap = map,
    progress: Progress = ignore_progress,
) -> Trained:
    """Fit and validate. The result does not depend on how `run` spreads the work."""
    check_feasible(spec, len(readings), readings.blast_count, len(readings.inputs.features))
    algorithm = find_algorithm(spec.algorithm)
    options = algorithm.resolve(spec.recipe, spec.options).model_dump(mode="json")
    spec = spec.model_copy(update={"options": options})
    split = split_by_blast(readings, spec)
    usable = readings.with_features(_informative_features(readings, split.kept))

    def fit(subsets: list[Mask]) -> list[Fit]:
        return algorithm.fit(spec, usable, subsets, Schedule(run, progress))

    if isinstance(algorithm, LawAlgorithm):
        validated = _validated_if_possible(fit, readings, split)
    elif can_learn(len(readings), readings.blast_count):
        validated = _validated(fit, readings, split)
    else:
        validated = _validated_site_law(readings, split)
    return build_trained(validated, spec, independent)


def train_site_law(readings: Readings) -> Trained:
    """The site's USBM law, with its slope held if the readings do not fix it."""
    spec, bare = TrainingSpec(algorithm="usbm"), readings.with_features([])
    trained = build_trained(_validated_site_law(bare, split_by_blast(bare, spec)), spec, None)
    law = trained.model.curve
    assert isinstance(law, Law)
    model = trained.model.model_copy(update={"station_effects": StationEffects.of(bare, law)})
    return trained.model_copy(update={"model": model})


def _informative_features(readings: Readings, rows: Mask) -> list[str]:
    """Those that vary, and that at least half of the training rows have."""
    columns = {name: values[rows] for name, values in readings.inputs.features.items()}
    known = {name: values[~np.isnan(values)] for name, values in columns.items()}
    return [name for name, x in known.items() if len(x) >= max(rows.sum() / 2, 1) and np.ptp(x)]


def _validated_site_law(readings: Readings, split: Split) -> CrossValidatedFit:
    def fit(subsets: list[Mask]) -> list[Fit]:
        return [Fit(fit_site_law(readings.take(rows))) for rows in subsets]

    return _validated_if_possible(fit, readings, split)


def _validated(fit: FitSubsets, readings: Readings, split: Split) -> CrossValidatedFit:
    tests = split.tests
    trains = [~test for test in tests]
    if not all(readings.exact[rows].any() for rows in [*trains, np.any(tests, axis=0)]):
        raise Refusal(
            "too_few_blasts",
            "Too few blasts have an uncensored reading to train on some and test on others.",
        )
    refit = [split.kept] if split.kept.all() else []
    fits = fit(trains + refit)
    return CrossValidatedFit(readings, fits[-1], split, fits[: len(tests)])


def _validated_if_possible(fit: FitSubsets, readings: Readings, split: Split) -> CrossValidatedFit:
    """A law has a bound of its own, so it can stand where there is too little to hold any out."""
    try:
        return _validated(fit, readings, split)
    except Refusal:
        everything = np.ones(len(readings), bool)
        return CrossValidatedFit(readings, fit([everything])[0], Split(split.fold, everything), [])
