"""The median and the bound that a plot of readings is drawn with."""

from dataclasses import dataclass

import numpy as np

from service.core.arrays import Floats
from service.core.readings import NO_STATION, Inputs, Readings
from service.predictions.predictor import Predictor
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import ServingModels


@dataclass(frozen=True, slots=True)
class Lines:
    """What a model and the site's law predict along the scaled distances measured."""

    inputs: Inputs
    median: Floats
    upper: Floats
    usbm_median: Floats | None
    """None if the model is that law."""


def scaled_distance(inputs: Inputs) -> Floats:
    return inputs.distance_m / np.sqrt(inputs.charge_kg)


def typical_inputs(readings: Readings, predictor: Predictor) -> dict[str, float]:
    """The median of each further input that the predictor uses and the readings have."""
    return {
        name: float(np.nanmedian(values))
        for name, values in readings.inputs.features.items()
        if name in predictor.features and not np.isnan(values).all()
    }


def answering(serving: ServingModels) -> Predictor:
    return serving.model if isinstance(serving.model, Predictor) else serving.fallback


def lines_through(readings: Readings, serving: ServingModels) -> Lines:
    """At the median charge, or the nearest to it that keeps within the distances measured."""
    predictor, law, measured = answering(serving), serving.fallback, readings.inputs
    scaled = scaled_distance(measured)
    along = np.geomspace(scaled.min(), scaled.max(), 120)
    at_median_charge = along * np.sqrt(np.median(measured.charge_kg))
    distance_m = at_median_charge.clip(measured.distance_m.min(), measured.distance_m.max())
    typical = typical_inputs(readings, predictor)
    inputs = Inputs(
        distance_m,
        (distance_m / along) ** 2,
        np.full(len(along), NO_STATION, dtype=object),
        {name: np.full(len(along), typical.get(name, np.nan)) for name in predictor.features},
    )
    median, upper, _ = predictor.levels(ModelSelector(), inputs)
    has_other_law = law.model_id not in (None, predictor.model_id)
    usbm_median = law.levels(ModelSelector(), inputs)[0] if has_other_law else None
    return Lines(inputs, median, upper, usbm_median)
