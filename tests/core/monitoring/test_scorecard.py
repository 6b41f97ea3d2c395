import numpy as np
import pytest
from scipy import stats

from service.core.monitoring.scorecard import MOST_WIDENING, scores_of, widening_after

Z = stats.norm.ppf(0.95)


def after(*blasts):
    sizes = [len(blast) for blast in blasts]
    return widening_after(np.concatenate(blasts, dtype=float), np.repeat(range(len(blasts)), sizes))


def test_the_rule_by_hand():
    assert after([2, 0]) == (pytest.approx(0.5 * 2 / 3 * (0.5 - 0.05)), False)
    assert after([2], [1.2]).share == pytest.approx((0.475 - 0.025) / 2)
    assert after([2], [1.5]) == (pytest.approx(0.475), True)
    assert after([2], *[[0]] * 19).share == 0
    assert after(*[[50]] * 30).share == MOST_WIDENING


def test_quiet_readings_never_narrow_the_bound():
    assert after(*[[-3]] * 20) == (0, False)


def test_a_run_of_high_readings_under_the_bound_raises_it_by_as_much():
    assert after(*[[0.9]] * 4) == (pytest.approx(0.9), True)
    assert after(*[[0.9]] * 2) == (0, False)


def test_blasts_of_many_readings_show_a_smaller_bias():
    assert after(*[[0.8] * 80] * 4) == (pytest.approx(0.8), True)
    assert after(*[[0.8] * 3] * 4) == (0, False)


def test_one_wild_reading_is_no_drift():
    assert not after([0], [0], [0], [9]).drifted


def test_a_steady_site_seldom_drifts_and_a_shifted_one_is_covered_again():
    rng = np.random.default_rng(0)
    scores = (0.5 * rng.normal(size=(300, 1)) + 0.75**0.5 * rng.normal(size=(300, 3))) / Z
    steady = [after(*scores[max(end - 60, 0) : end]).drifted for end in range(1, 300)]
    assert np.mean(steady) < 0.05
    shifted = scores[:100] + 1
    under = [shifted[end] <= 1 + after(*shifted[:end]).share for end in range(5, 100)]
    assert np.mean(under) > 0.93


def test_a_censored_reading_gets_the_mean_of_its_tail():
    level, median, upper = np.full(2, 3.0), np.full(2, 2.0), np.full(2, 4.0)
    edge = np.log(1.5) / np.log(2) * Z
    tails = [stats.truncnorm(-np.inf, edge).mean(), stats.truncnorm(edge, np.inf).mean()]
    assert scores_of(level, np.array([-1, 1]), median, upper) * Z == pytest.approx(tails)
