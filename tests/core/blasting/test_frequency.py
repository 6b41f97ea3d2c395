import numpy as np
import pytest

from service.core.blasting.frequency import Frequencies


def simulated(rng, count):
    """Frequency falls with the square root of distance."""
    distance_m = np.exp(rng.uniform(np.log(100), np.log(2000), count))
    return distance_m, 40 * (distance_m / 100) ** -0.5 * rng.lognormal(0, 0.4, count)


def at(frequencies, distance_m):
    return frequencies.lowest(distance_m, distance_m)


@pytest.mark.parametrize("count", [12, 60, 1000])
def test_about_one_new_reading_in_twenty_or_fewer_lies_under_it(count):
    rng, under = np.random.default_rng(count), []
    for _ in range(40):
        found = Frequencies.of(*simulated(rng, count))
        under += [hz < at(found, m)[0] for m, hz in zip(*simulated(rng, 100), strict=True)]
    assert 0.002 < np.mean(under) < 0.06


def test_it_follows_the_distance_and_is_not_carried_further_than_it_was_measured():
    found = Frequencies.of(*simulated(np.random.default_rng(0), 500))
    assert at(found, 120)[0] > 2 * at(found, 1500)[0] > 6
    assert at(found, 20) == at(found, 100)
    assert at(found, 2100) == (2, False)
    assert found.lowest(120, 1500)[0] <= at(found, 1500)[0]


def test_near_readings_say_nothing_of_a_gap_beyond_them():
    found = Frequencies.of(np.repeat([100.0, 900], 30), np.repeat([50.0, 8], 30))
    assert [at(found, m)[0] for m in (100, 130, 900)] == pytest.approx([50, 8, 8])


def test_a_few_readings_can_only_lower_the_assumed_frequency():
    distance_m = np.array([100.0, 200, 300])
    assert at(Frequencies.of(distance_m, np.array([60, 70, np.nan])), 150) == (2, False)
    assert at(Frequencies.of(distance_m, np.array([60, 1.5, np.nan])), 150) == (1.5, False)
    assert at(Frequencies.of(distance_m, np.full(3, np.nan)), 150) == (2, False)
