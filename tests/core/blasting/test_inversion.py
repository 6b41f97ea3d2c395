import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.core.blasting.inversion import (
    max_charge,
    min_distance,
    round_down,
    round_up,
    tied_to_law,
)
from service.core.readings import Inputs


def power_law(k, a, b):
    return lambda inputs: k * inputs.charge_kg**a * inputs.distance_m**-b


def rows(distance_m, charge_kg=1.0):
    distance_m, charge_kg = np.broadcast_arrays(np.array(distance_m, float, ndmin=1), charge_kg)
    return Inputs(distance_m, charge_kg, np.full(len(distance_m), "", object))


@pytest.mark.parametrize("count", [1, 7, 300])
def test_answers_match_the_closed_form_from_the_allowed_side(count):
    rng = np.random.default_rng(count)
    distance, charge, limit = (rng.uniform(low, 20 * low, count) for low in (50, 20, 2))
    bound = power_law(900, 0.7, 1.5)

    charge_ratio = max_charge(bound, rows(distance), limit) / (
        (limit * distance**1.5 / 900) ** (1 / 0.7)
    )
    distance_ratio = min_distance(bound, rows(1, charge), limit) / (
        (900 * charge**0.7 / limit) ** (1 / 1.5)
    )

    assert ((charge_ratio < 1) & (charge_ratio > 1 - 1e-6)).all()
    assert ((distance_ratio > 1) & (distance_ratio < 1 + 1e-6)).all()


def test_an_answer_does_not_depend_on_the_rows_beside_it():
    bound, distances = power_law(900, 0.7, 1.5), np.geomspace(20, 2000, 200)
    together = max_charge(bound, rows(distances), np.full(200, 5.0))
    alone = [max_charge(bound, rows(distance), np.array([5.0]))[0] for distance in distances[::20]]
    assert together[::20] == pytest.approx(alone, rel=1e-14)


def test_a_limit_that_nothing_meets_gives_nan():
    bound, limit = power_law(900, 0.7, 1.5), np.array([1e-9])
    assert np.isnan(max_charge(bound, rows(1), limit))
    assert np.isnan(min_distance(bound, rows(1, 100.0), limit))


@given(st.floats(1e-3, 1e7))
@settings(derandomize=True)
def test_rounding_never_crosses_the_value(value):
    assert value * (1 - 1e-4) <= round_down(value) <= value <= round_up(value) <= value * (1 + 1e-4)


@pytest.mark.parametrize("model", [power_law(9000, 0.3, 1.6), power_law(90_000, 0.9, 2.5)])
def test_beyond_the_largest_charge_growth_is_held_to_the_laws(model):
    tied = tied_to_law(model, power_law(900, 0.8, 1.6), largest_kg=100)
    steps = 1.3 ** np.arange(25)
    for inputs, limits, laws_growth in [
        (rows(20 * steps), np.full(25, 5.0), 1.3**2),
        (rows(np.full(25, 300)), 0.5 * steps, 1.3 ** (1 / 0.8)),
    ]:
        free, held = max_charge(model, inputs, limits), max_charge(tied, inputs, limits)
        beyond = held > 100
        assert beyond.sum() > 5
        assert (held[beyond][1:] / held[beyond][:-1]).max() <= laws_growth * (1 + 1e-6)
        np.testing.assert_array_equal(held[~beyond], free[~beyond])


def test_a_law_tied_to_itself_is_unchanged():
    law, inputs = power_law(900, 0.8, 1.6), rows([100, 300], 500.0)
    assert tied_to_law(law, law, largest_kg=100)(inputs) == pytest.approx(law(inputs))
