"""A stored model of a simulated site, with a map of the ground, still gives the same answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from service.core.models.fitted import FittedModel
from service.core.readings import Inputs

FOLDER = Path(__file__).parent / "model-2"


def test_a_model_of_format_2_predicts_the_same():
    stored = json.loads((FOLDER / "answers.json").read_bytes())
    station = np.array(stored.pop("station"), object)
    then = {name: np.array(values, float) for name, values in stored.items()}
    features = {"dip": then["dip"]}
    inputs = Inputs(then["distance_m"], then["charge_kg"], station, features, then["positions"])

    forecast = FittedModel.model_validate_json((FOLDER / "model.json").read_bytes()).forecast(
        inputs
    )

    assert forecast.median == pytest.approx(then["ppv_mm_s"], rel=1e-9)
    assert forecast.upper() == pytest.approx(then["upper_mm_s"], rel=1e-9)
