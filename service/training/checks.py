"""Score a model version on later blasts."""

import numpy as np
from sqlalchemy.orm import Session

from service.core.arrays import Mask
from service.core.base import Notice, Request
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.core.monitoring.drift import Drift, find_drift
from service.core.readings import Readings
from service.core.stats.metrics import Metrics, log_errors, score
from service.datasets.lineage import load_measured
from service.datasets.operations import find_dataset
from service.keys.access import Caller
from service.predictions.schemas import Confidence, Name, example
from service.registry.operations import find_model, load_fitted
from service.sites.matching import seen_before


class CheckRequest(Request):
    model_config = example(dataset_id="DATASET_ID")

    dataset_id: Name
    """The later blasts. If it also holds the model's own readings, those are left out."""
    confidence: Confidence = DEFAULT_CONFIDENCE
    """The level of the bound to check."""


class Check(Drift):
    """A model version scored on a dataset."""

    model_id: str
    dataset_id: str
    confidence: float
    metrics: Metrics
    """On the uncensored readings."""
    warnings: list[Notice]


def check_model(session: Session, caller: Caller, model_id: str, request: CheckRequest) -> Check:
    row = find_model(session, caller, model_id)
    dataset = find_dataset(session, caller, request.dataset_id)
    own = find_dataset(session, caller, row.dataset_id)
    model = load_fitted(row)
    if dataset.ppv_kind != own.ppv_kind:
        kinds = f"The model predicts {own.ppv_kind} PPV, and the dataset has {dataset.ppv_kind}."
        warnings = [Notice(code="ppv_kind_mismatch", message=f"{kinds} That alone gives a bias.")]
    else:
        warnings = []
    known_values, known = load_measured(session, own.id)
    values, readings = load_measured(session, dataset.id)
    readings = _unseen(readings, seen_before(values, known_values), warnings)
    warnings += _missing_inputs(readings, model.features)

    forecast = model.forecast(readings.inputs)
    exact, upper = readings.exact, forecast.upper(request.confidence)
    metrics = score(
        readings.ppv_mm_s[exact], forecast.median[exact], upper[exact], request.confidence
    )
    errors = log_errors(readings.ppv_mm_s, forecast.median)
    drift = find_drift(readings, errors, forecast, request.confidence, known.blast_count)
    return Check(
        model_id=row.id,
        dataset_id=dataset.id,
        confidence=request.confidence,
        metrics=metrics,
        warnings=warnings,
        **dict(drift),
    )


def _missing_inputs(readings: Readings, needed: list[str]) -> list[Notice]:
    given = readings.inputs.features
    if not (lacking := [name for name in needed if np.isnan(given.get(name, np.nan)).any()]):
        return []
    message = f"Some readings lack {', '.join(lacking)}, and were predicted without."
    return [Notice(code="missing_input", message=message)]


def _unseen(readings: Readings, seen: Mask, warnings: list[Notice]) -> Readings:
    """A dataset made by adding records still holds those that the model was trained on."""
    if seen.all():
        message = "Every reading is in the model's own dataset, so the scores flatter it."
        warnings.append(Notice(code="seen_in_training", message=message))
        return readings
    if seen.any():
        message = f"{seen.sum()} readings of the model's own dataset were left out."
        warnings.append(Notice(code="own_readings_left_out", message=message))
    return readings.take(~seen)
