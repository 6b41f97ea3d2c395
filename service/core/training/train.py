"""Readings and a specification in; a fitted model and an honest account of it out."""

from collections.abc import Callable
from contextlib import suppress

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
from service.core.training.fitting import Fit, Subsets
from service.core.training.folds import Folds
from service.core.training.report_builder import CrossValidatedFit, Trained, build_trained
from service.core.training.splits import Split, split_by_blast, split_in_time

FitSubsets = Callable[[Subsets], list[Fit]]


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

    def fit(subsets: Subsets) -> list[Fit]:
        return algorithm.fit(spec, usable, subsets, Schedule(run, progress))

    if isinstance(algorithm, LawAlgorithm):
        validated = _validated_if_possible(fit, readings, split)
    elif can_learn(len(readings), readings.blast_count):
        # A `paper` model never serves a site unasked, and its searches are long.
        validated = _validated(fit, readings, split, in_time=spec.recipe != "paper")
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
    def fit(subsets: Subsets) -> list[Fit]:
        return [Fit(fit_site_law(readings.take(rows))) for rows in subsets.all]

    return _validated_if_possible(fit, readings, split)


def _validated(
    fit: FitSubsets, readings: Readings, split: Split, in_time: bool
) -> CrossValidatedFit:
    if not all(readings.exact[rows].any() for rows in [*split.trains, np.any(split.tests, axis=0)]):
        raise Refusal(
            "too_few_blasts",
            "Too few blasts have an uncensored reading to train on some and test on others.",
        )
    order = split_in_time(readings)
    whole = [split.kept] if split.kept.all() else []
    subsets = Subsets(split.trains, order.trains if in_time else [], whole)
    fits, folds = fit(subsets), len(subsets.folds)
    step_fits = fits[folds : folds + len(subsets.steps)]
    return CrossValidatedFit(
        trained_on=readings.take(split.kept),
        kept=split.kept,
        final=fits[-1 if whole else 0],
        folds=Folds(readings, split, fits[:folds]),
        steps=Folds(readings, order, step_fits) if step_fits else None,
    )


def _validated_if_possible(fit: FitSubsets, readings: Readings, split: Split) -> CrossValidatedFit:
    """A law has a bound of its own, so it can stand where there is too little to hold any out."""
    for in_time in (True, False):
        with suppress(Refusal):
            return _validated(fit, readings, split, in_time)
    everything = np.ones(len(readings), bool)
    return CrossValidatedFit(
        readings, everything, fit(Subsets([], [], [everything]))[0], None, None
    )
