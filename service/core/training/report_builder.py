"""From the fits of a training run to the model that is stored and the report on it."""

from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats, Mask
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
from service.core.training.report import (
    BlendPart,
    Exponents,
    HeldOut,
    Importance,
    NextBlasts,
    TrainingReport,
)


class Trained(Record):
    model: FittedModel
    report: TrainingReport
    held_out: HeldOut | None


@dataclass(frozen=True)
class CrossValidatedFit:
    trained_on: Readings
    kept: Mask
    """Where those lie among all the readings."""
    final: Fit
    folds: Folds | None
    """None if nothing could be held out."""
    steps: Folds | None
    """The validation in time order, if there is one."""


def build_trained(
    validated: CrossValidatedFit, spec: TrainingSpec, independent: Readings | None
) -> Trained:
    trained_on, folds, steps = validated.trained_on, validated.folds, validated.steps
    curve, learned = validated.final.curve, validated.final.learned
    is_law = isinstance(curve, Law)
    errors = [] if is_law else [each.errors() for each in (folds, steps) if each]
    model = whole_model(spec.algorithm, curve, errors, trained_on)
    site_law = model.site_law or fit_site_law(trained_on)
    held_out = test = usbm_test = ratio = None
    if folds:
        held_out = _held_out(folds)
        test, usbm_test, ratio = _compare(folds.held_out, held_out)
    parts = _parts(folds, validated.final) if folds else []
    drift = np.zeros(len(trained_on))
    if validated.final.hindsight is not None:
        drift = validated.final.hindsight[validated.kept]
        by_blast = np.bincount(trained_on.blast, drift) / np.bincount(trained_on.blast)
        past_drift = float(by_blast.min(initial=0)), float(by_blast.max(initial=0))
        model = model.model_copy(update={"past_drift": past_drift})
    report = TrainingReport(
        settings=spec,
        readings=len(trained_on),
        blasts=trained_on.blast_count,
        train=_score_model(model, trained_on, np.exp(drift)),
        usbm_train=_score_model(site_law, trained_on),
        next_blasts=_next_blasts(steps) if steps else None,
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
        importance=_importance(folds, model, spec.seed) if folds else [],
        parts=parts,
        dropped_features=[
            name for name in trained_on.inputs.features if name not in model.features
        ],
        probability_bound=_probability_bound(spec, model, held_out) if held_out else None,
        warnings=warnings.model_warnings(curve, site_law, trained_on, parts),
    )
    return Trained(model=model, report=report, held_out=held_out)


def _held_out(folds: Folds) -> HeldOut:
    bare, split = folds.readings.with_features([]), folds.split
    usbm = Folds(bare, split, [Fit(fit_site_law(bare.take(rows))) for rows in split.trains])
    (median, upper), (usbm_median, usbm_upper) = folds.levels(), usbm.levels()
    return HeldOut(
        rows=np.flatnonzero(folds.rows),
        blast=bare.blast[folds.rows],
        fold=split.fold[folds.rows],
        measured=folds.held_out.ppv_mm_s,
        censoring=folds.held_out.censoring,
        median=median,
        upper=upper,
        usbm_median=usbm_median,
        usbm_upper=usbm_upper,
    )


def _compare(readings: Readings, held_out: HeldOut) -> tuple[Metrics, Metrics, float]:
    """The model's scores, USBM's, and the ratio of their errors."""
    own = _score(readings, held_out.median, held_out.upper)
    usbm = _score(readings, held_out.usbm_median, held_out.usbm_upper)
    # The tiny term keeps the ratio at 1 where both fit exactly.
    return own, usbm, round((own.rmse_ln + 1e-9) / (usbm.rmse_ln + 1e-9), 6)


def _next_blasts(steps: Folds) -> NextBlasts:
    own, usbm, ratio = _compare(steps.held_out, _held_out(steps))
    blasts = steps.held_out.blast_count
    return NextBlasts(model=own, usbm=usbm, error_ratio=ratio, blasts=blasts, steps=len(steps.fits))


def _score(readings: Readings, median: Floats, upper: Floats) -> Metrics:
    exact = readings.exact
    return score(readings.ppv_mm_s[exact], median[exact], upper[exact])


def _score_model(
    model: FittedModel | Law, readings: Readings, drift: Floats | float = 1.0
) -> Metrics:
    forecast = model.forecast(readings.inputs)
    return _score(readings, drift * forecast.median, drift * forecast.upper())


def _score_independent(model: FittedModel, readings: Readings) -> Metrics:
    if missing := [name for name in model.features if name not in readings.inputs.features]:
        raise Refusal("missing_input", f"The independent dataset lacks: {', '.join(missing)}.")
    return _score_model(model, readings)


def _exponents(curve: Curve) -> Exponents | None:
    power = curve.anchor if isinstance(curve, AnchoredCurve) else curve
    if isinstance(power, PaperCurve):
        return None
    return Exponents(charge=power.charge_exponent, distance=power.distance_exponent)


def _importance(folds: Folds, model: FittedModel, seed: int) -> list[Importance]:
    names = ["distance_m", "charge_kg", *model.features, *(["station"] if model.stations else [])]
    return permutation_importance(folds.error, folds.held_out.inputs, names, seed)


def _parts(folds: Folds, final: Fit) -> list[BlendPart]:
    def error(part: int) -> float:
        alone = replace(folds, fits=[fit.parts[part][1] for fit in folds.fits])
        return alone.error(folds.held_out.inputs)

    return [
        BlendPart(name=PARTS[part], weight=weight, rmse_ln=error(part))
        for part, (weight, _) in enumerate(final.parts)
    ]


def _probability_bound(
    spec: TrainingSpec, model: FittedModel, held_out: HeldOut
) -> ProbabilityBound | None:
    if LEARNERS.get(spec.algorithm) is not Mpmr:
        return None
    low, high = model.ranges["ppv_mm_s"]
    errors = (held_out.measured - held_out.median)[held_out.censoring == EXACT]
    return Mpmr.model_validate(spec.options).probability_bound(errors, high - low)
