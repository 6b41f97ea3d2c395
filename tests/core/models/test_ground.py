"""What positions add, on simulated sites."""

from dataclasses import replace

import numpy as np
import pytest

from service.core.models.fitted import FittedModel
from service.core.simulation import simulate_located_site
from service.core.spec import TrainingSpec
from service.core.training.train import train

AUTO = TrainingSpec(options={"members": 1, "iterations": 2, "population": 8})


def unseen_stations(pattern):
    site = simulate_located_site(0, blasts=20, stations=60, pattern=pattern)
    unseen = np.array([name[-1] in "147" for name in site.inputs.station])
    return train(site.take(~unseen), AUTO).model, site.take(~unseen), site.take(unseen)


@pytest.fixture(scope="module")
def patchy():
    return unseen_stations(0.6)


def errors_with_and_without_positions(model, _, unseen):
    asked = unseen.inputs, replace(unseen.inputs, positions=None)
    return [np.mean(np.log(unseen.ppv_mm_s / model.forecast(each).median) ** 2) for each in asked]


def test_an_unmonitored_place_borrows_from_its_neighbours(patchy):
    located, anywhere = errors_with_and_without_positions(*patchy)
    assert located < 0.8 * anywhere
    model, _, unseen = patchy
    forecast, plain = (
        model.forecast(replace(unseen.inputs, positions=each))
        for each in (unseen.inputs.positions, None)
    )
    assert np.mean(unseen.ppv_mm_s <= forecast.upper()) > 0.93
    assert np.mean(forecast.upper() / forecast.median) < 0.9 * np.mean(plain.upper() / plain.median)


def test_positions_cost_little_where_the_ground_has_no_pattern():
    located, anywhere = errors_with_and_without_positions(*unseen_stations(0))
    assert located < 1.06 * anywhere


def test_positions_on_another_grid_or_with_one_end_unknown_change_nothing(patchy):
    model, *sites = patchy
    for inputs in (site.inputs for site in sites):
        plain = model.forecast(replace(inputs, positions=None)).upper()
        for slip in (1e6, [np.nan, 0, 0, 0, 0, 0]):
            slipped = replace(inputs, positions=inputs.positions + slip)
            assert np.array_equal(model.forecast(slipped).upper(), plain)


def test_a_loud_station_keeps_most_of_its_excess_wherever_it_is_said_to_stand(patchy):
    model, seen, _ = patchy
    anywhere = replace(seen.inputs, station=np.full(len(seen), "", object), positions=None)
    excess = model.forecast(seen.inputs).median / model.forecast(anywhere).median
    loudest = seen.inputs.take(np.full(len(seen), excess.argmax()))
    moved = model.forecast(replace(loudest, positions=seen.inputs.positions)).median
    assert moved.min() > 0.55 * model.forecast(loudest).median[0]


def test_at_given_positions_answers_are_monotone_and_a_quiet_area_s_discount_fades(patchy):
    model, _, unseen = patchy
    sweep = np.geomspace(10, 1e5, 300)
    for row in range(0, len(unseen), 9):
        one = unseen.inputs.take(np.full(len(sweep), row))
        farther = replace(one, distance_m=sweep)
        for inputs in (farther, replace(one, charge_kg=sweep[::-1] / 100)):
            assert (np.diff(model.forecast(inputs).upper(0.99)) < 0).all()
        nearest = model.forecast(farther).upper()[0]
        assert nearest >= model.forecast(replace(farther, positions=None)).upper()[0]


def test_the_map_is_stored_whole_and_other_rows_change_no_digit(patchy):
    model, _, unseen = patchy
    loaded = FittedModel.model_validate_json(model.model_dump_json())
    alone = [loaded.forecast(unseen.inputs.take(np.array([row]))).upper()[0] for row in range(20)]
    assert alone == model.forecast(unseen.inputs.take(np.arange(20))).upper().tolist()
