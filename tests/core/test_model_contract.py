"""What every algorithm must do, under every recipe that it has."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.core.arrays import FEW_ROWS
from service.core.models.fitted import FittedModel
from service.core.readings import Inputs
from service.core.simulation import quarry_design, simulate_site
from service.core.spec import TrainingSpec, Validation
from service.core.training.algorithms import ALGORITHMS
from service.core.training.train import train

QUICK = {"iterations": 8, "population": 12, "budget": 200, "epochs": 40, "hidden": 4, "members": 2}
EVERY = [
    (name, recipe) for name, each in ALGORITHMS.items() for recipe in each.recipes or ["anchored"]
]
ANCHORED = [name for name, each in ALGORITHMS.items() if "anchored" in each.recipes]
SITE = simulate_site(0, blasts=30, design=quarry_design, censored_share=0.1)

every_model = pytest.mark.parametrize(("algorithm", "recipe"), EVERY)


def quick_spec(algorithm, recipe="anchored", **options):
    known = ALGORITHMS[algorithm].options.model_fields
    return TrainingSpec(
        algorithm=algorithm,
        recipe=recipe,
        options={name: value for name, value in (QUICK | options).items() if name in known},
        validation=Validation(method="holdout"),
    )


@cache
def trained(algorithm, recipe):
    return train(SITE, quick_spec(algorithm, recipe))


def answers(model, inputs):
    forecast = model.forecast(inputs)
    return np.array([forecast.median, forecast.upper()])


@every_model
def test_training_repeats_exactly(algorithm, recipe):
    again = train(SITE, quick_spec(algorithm, recipe))
    assert again.model_dump_json() == trained(algorithm, recipe).model_dump_json()


@every_model
def test_json_holds_the_whole_model(algorithm, recipe):
    model = trained(algorithm, recipe).model
    loaded = FittedModel.model_validate_json(model.model_dump_json())
    assert np.array_equal(answers(loaded, SITE.inputs), answers(model, SITE.inputs))


@every_model
def test_the_result_can_cross_from_a_runner_to_its_worker(algorithm, recipe):
    result = trained(algorithm, recipe)
    assert pickle.loads(pickle.dumps(result)).model_dump_json() == result.model_dump_json()


@every_model
def test_a_row_gets_the_same_answer_alone_as_in_a_batch(algorithm, recipe):
    model = trained(algorithm, recipe).model
    alone = [answers(model, SITE.inputs.take(np.array([row]))) for row in range(len(SITE))]
    assert np.hstack(alone) == pytest.approx(answers(model, SITE.inputs), rel=1e-9)


@every_model
def test_a_few_other_rows_change_no_digit_of_an_answer(algorithm, recipe):
    """Requests that arrive together are answered together, and must not notice."""
    model, rng = trained(algorithm, recipe).model, np.random.default_rng(0)
    usual = SITE.inputs.take(np.arange(FEW_ROWS))

    def scattered(values):
        return values * rng.lognormal(0, 1, FEW_ROWS)

    inputs = replace(
        usual,
        distance_m=scattered(usual.distance_m),
        charge_kg=scattered(usual.charge_kg),
        features={
            name: np.where(rng.random(FEW_ROWS) < 0.3, np.nan, scattered(values))
            for name, values in usual.features.items()
        },
    )
    alone = np.hstack([answers(model, inputs.take(np.array([row]))) for row in range(FEW_ROWS)])
    for count in 3, 17, FEW_ROWS:
        together = answers(model, inputs.take(np.arange(count)))
        np.testing.assert_array_equal(together, alone[:, :count])


@every_model
def test_held_out_rows_cannot_change_the_fit(algorithm, recipe):
    first = trained(algorithm, recipe)
    factor = np.ones(len(SITE))
    factor[first.held_out.rows] = 3
    inputs = Inputs(
        SITE.inputs.distance_m * factor,
        SITE.inputs.charge_kg / factor,
        np.where(factor > 1, "elsewhere", SITE.inputs.station),
        {name: values * factor for name, values in SITE.inputs.features.items()},
    )
    changed = replace(SITE, inputs=inputs, ppv_mm_s=SITE.ppv_mm_s * factor)

    second = train(changed, quick_spec(algorithm, recipe))

    assert second.model.curve.model_dump_json() == first.model.curve.model_dump_json()
    assert second.report.test != first.report.test


@every_model
def test_missing_values_of_further_inputs_cost_no_row(algorithm, recipe):
    gsi = np.where(np.arange(len(SITE)) % 7, SITE.inputs.features["gsi"], np.nan)
    gaps = replace(SITE, inputs=replace(SITE.inputs, features={"gsi": gsi}))
    report = train(gaps, quick_spec(algorithm, recipe)).report
    assert report.readings == trained(algorithm, recipe).report.readings


@pytest.mark.parametrize("recipe", ["anchored", "paper"])
@pytest.mark.parametrize("values", [(0, 1e-300), (1e-300, 1e12), (-1e12, 1e12)])
def test_an_input_of_any_size_gives_finite_answers(recipe, values):
    inputs = replace(SITE.inputs, features={"odd": np.resize(values, len(SITE))})
    model = train(replace(SITE, inputs=inputs), quick_spec("elm", recipe)).model
    extreme = replace(inputs, features={"odd": np.resize([-1e12, 0, 1e12], len(SITE))})
    assert np.isfinite(answers(model, extreme)).all()


@pytest.mark.parametrize("algorithm", ANCHORED)
def test_anchored_learners_beat_the_law_where_there_is_more_to_learn(algorithm):
    site = simulate_site(1, blasts=80, stations=0, design=quarry_design)
    spec = quick_spec(algorithm, hidden=8, epochs=300, members=1)
    report = train(site, spec.model_copy(update={"validation": Validation(folds=3)})).report
    assert report.error_ratio < 0.96


@cache
def provoked(algorithm):
    """An undamped model of a site where PPV rises with distance in a band and ignores charge."""
    band = np.exp(2.5 * np.exp(-8 * np.log(SITE.inputs.distance_m / 500) ** 2))
    by_rock = band ** ((SITE.inputs.features["gsi"] - 35) / 30)
    site = replace(SITE, ppv_mm_s=SITE.ppv_mm_s * by_rock / SITE.inputs.charge_kg**0.7)
    return train(site, quick_spec(algorithm, decay=0.01, activation="relu", width=1.0)).model


@pytest.mark.parametrize("algorithm", ANCHORED)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    station=st.sampled_from(["", "station-1", "station-4", "new"]),
    features=st.fixed_dictionaries(dict.fromkeys(SITE.inputs.features, st.floats(-10, 3000))),
    distance=st.floats(0.1, 1e5),
    charge=st.floats(0.01, 1e5),
    confidence=st.floats(0.5, 0.999),
)
def test_median_and_bound_are_positive_and_monotone(
    algorithm, station, features, distance, charge, confidence
):
    model, sweep = provoked(algorithm), np.geomspace(0.01, 1e6, 2000)
    same = np.ones(len(sweep))
    others = np.full(len(sweep), station, object), {k: v * same for k, v in features.items()}
    farther = model.forecast(Inputs(sweep, charge * same, *others))
    lighter = model.forecast(Inputs(distance * same, sweep[::-1], *others))

    assert model.is_monotone(confidence)
    for forecast in (farther, lighter):
        upper = forecast.upper(confidence)
        assert (forecast.median > 0).all()
        assert (upper >= forecast.median).all()
        assert (np.diff(forecast.median) < 0).all()
        assert (np.diff(upper) < 0).all()
