"""From the fits of a training run to the model that is stored and the report on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.errors import Refusal
from service.core.learners.mpmr import Mpmr, ProbabilityBound
from service.core.models.anchored import AnchoredCurve
from service.core.models.blend import PARTS
from service.core.models.fitted import Curve, FittedModel
from service.core.models.laws import Law
from service.core.models.paper import PaperCurve
from service.core.models.site_law import fit_site_law
from service.core.readings import EXACT, Readings
from service.core.spec import TrainingSpec
from service.core.stats.metrics import Metrics, score
from service.core.training import warnings
from service.core.training.algorithms import LEARNERS
from service.core.training.fitting import Fit
from service.core.training.folds import Folds, whole_model
from service.core.training.importance import permutation_importance
from service.core.training.report import BlendPart, Exponents, HeldOut, Importance, TrainingReport
from service.core.training.splits import Split


class Trained(Record):
    model: FittedModel
    report: TrainingReport
    held_out: HeldOut | None


@dataclass(frozen=True)
class CrossValidatedFit:
    readings: Readings
    final: Fit
    split: Split
    fold_fits: list[Fit]
    """Empty if nothing could be held out."""

    @cached_property
    def trained_on(self) -> Readings:
        return self.readings.take(self.split.kept)

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.readings, self.split, [fit.curve for fit in self.fold_fits])


def build_trained(
    validated: CrossValidatedFit, spec: TrainingSpec, independent: Readings | None
) -> Trained:
    trained_on, curve, learned = (
        validated.trained_on,
        validated.final.curve,
        validated.final.learned,
    )
    model = _whole_model(validated, spec)
    site_law = fit_site_law(trained_on)
    held_out = _held_out(validated) if validated.fold_fits else None
    test = usbm_test = ratio = None
    if held_out:
        test = _score(validated.folds.held_out, held_out.median, held_out.upper)
        usbm_test = _score(validated.folds.held_out, held_out.usbm_median, held_out.usbm_upper)
        # The tiny term keeps the ratio at 1 where both fit exactly.
        ratio = round((test.rmse_ln + 1e-9) / (usbm_test.rmse_ln + 1e-9), 6)
    parts = _parts(validated)
    report = TrainingReport(
        settings=spec,
        readings=len(trained_on),
        blasts=trained_on.blast_count,
        train=_score_model(model, trained_on),
        usbm_train=_score_model(site_law, trained_on),
        test=test,
        usbm_test=usbm_test,
        independent=_score_independent(model, independent) if independent else None,
        usbm_independent=_score_model(site_law, independent) if independent else None,
        error_ratio=ratio,
        beats_usbm=ratio is not None and ratio <= 1,
        objections=warnings.objections(model, site_law, ratio),
        law=warnings.summarise(curve, trained_on) if isinstance(curve, Law) else None,
        site_law=warnings.summarise(site_law, trained_on),
        exponents=_exponents(curve),
        convergence=learned.history.tolist() if learned else [],
        evaluations=learned.evaluations if learned else 0,
        importance=_importance(validated, model, spec.seed) if held_out else [],
        parts=parts,
        dropped_features=[
            name for name in trained_on.inputs.features if name not in model.features
        ],
        probability_bound=_probability_bound(spec, model, held_out) if held_out else None,
        warnings=warnings.model_warnings(curve, site_law, trained_on, parts),
    )
    return Trained(model=model, report=report, held_out=held_out)


def _whole_model(validated: CrossValidatedFit, spec: TrainingSpec) -> FittedModel:
    curve, readings = validated.final.curve, validated.trained_on
    model = whole_model(curve, validated.folds.bound(curve, readings.inputs), readings)
    recipe = None if isinstance(curve, Law) else spec.recipe
    return model.model_copy(update={"algorithm": spec.algorithm, "recipe": recipe})


def _held_out(validated: CrossValidatedFit) -> HeldOut:
    folds, readings, split = validated.folds, validated.readings, validated.split
    bare = readings.with_features([])
    usbm = Folds(bare, split, [fit_site_law(bare.take(~test)) for test in split.tests])
    return HeldOut(
        rows=np.flatnonzero(folds.rows),
        blast=readings.blast[folds.rows],
        fold=split.fold[folds.rows],
        measured=folds.held_out.ppv_mm_s,
        censoring=folds.held_out.censoring,
        median=folds.median(folds.held_out.inputs),
        upper=folds.upper(),
        usbm_median=usbm.median(usbm.held_out.inputs),
        usbm_upper=usbm.upper(),
    )


def _score(readings: Readings, median: Floats, upper: Floats) -> Metrics:
    exact = readings.exact
    return score(readings.ppv_mm_s[exact], median[exact], upper[exact])


def _score_model(model: FittedModel | Law, readings: Readings) -> Metrics:
    forecast = model.forecast(readings.inputs)
    return _score(readings, forecast.median, forecast.upper())


def _score_independent(model: FittedModel, readings: Readings) -> Metrics:
    if missing := [name for name in model.features if name not in readings.inputs.features]:
        raise Refusal("missing_input", f"The independent dataset lacks: {', '.join(missing)}.")
    return _score_model(model, readings)


def _exponents(curve: Curve) -> Exponents | None:
    power = curve.anchor if isinstance(curve, AnchoredCurve) else curve
    if isinstance(power, PaperCurve):
        return None
    return Exponents(charge=power.charge_exponent, distance=power.distance_exponent)


def _importance(validated: CrossValidatedFit, model: FittedModel, seed: int) -> list[Importance]:
    names = ["distance_m", "charge_kg", *model.features, *(["station"] if model.stations else [])]
    return permutation_importance(
        validated.folds.error, validated.folds.held_out.inputs, names, seed
    )


def _parts(validated: CrossValidatedFit) -> list[BlendPart]:
    def error(part: int) -> float:
        folds = Folds(
            validated.readings, validated.split, [fit.parts[part][1] for fit in validated.fold_fits]
        )
        return folds.error(folds.held_out.inputs)

    return [
        BlendPart(name=PARTS[part], weight=weight, rmse_ln=error(part))
        for part, (weight, _) in enumerate(validated.final.parts)
    ]


def _probability_bound(
    spec: TrainingSpec, model: FittedModel, held_out: HeldOut
) -> ProbabilityBound | None:
    if LEARNERS.get(spec.algorithm) is not Mpmr:
        return None
    low, high = model.ranges["ppv_mm_s"]
    errors = (held_out.measured - held_out.median)[held_out.censoring == EXACT]
    return Mpmr.model_validate(spec.options).probability_bound(errors, high - low)
