import numpy as np
import pytest

from service.core.blasting.plausibility import check_plausibility

DISTANCE, CHARGE = np.geomspace(60, 900, 12), np.tile([20.0, 75, 240], 4)


def verdict(distance, charge, ppv):
    slope, intercept = np.polyfit(np.log(distance / np.sqrt(charge)), np.log(ppv), 1)
    ranges = [(values.min(), values.max()) for values in (distance, charge)]
    return check_plausibility(np.exp(intercept), -slope, *ranges)


def simulated(k, b):
    return k * (DISTANCE / np.sqrt(CHARGE)) ** -b


@pytest.mark.parametrize(("k", "b"), [(170, 1.6), (5000, 1.6), (40, 0.8), (20_000, 2.3)])
def test_quiet_loud_flat_and_steep_sites_pass(k, b):
    assert verdict(DISTANCE, CHARGE, simulated(k, b)) is None


@pytest.mark.parametrize(
    "factors",
    [(1, 1, 1 / 25.4), (1, 1, 1000), (1e-3, 1, 1), (1, 1e3, 1), (1, 1e-3, 1), (1e-3, 4e-3, 0.01)],
    ids=["in/s", "µm/s", "km", "grams", "tonnes", "normalised"],
)
def test_wrong_units_and_scaled_values_do_not(factors):
    columns = np.array([DISTANCE, CHARGE, simulated(900, 1.55)]) * np.array(factors)[:, None]
    assert verdict(*columns).code == "implausible_law"


def test_an_impossible_slope_does_not_pass_for_meeting_the_usual_level():
    assert "b is over 4" in verdict(DISTANCE, CHARGE, simulated(4e7, 4.7)).message


def test_normalised_distances_do_not_pass_for_meeting_the_usual_level():
    assert "farther than 1 m" in check_plausibility(1140, 1.6, (0.1, 1), (0.1, 1)).message
