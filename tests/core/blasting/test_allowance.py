import numpy as np
import pytest
from scipy.optimize import linprog

from service.core.blasting.allowance import lighten, lower_caps
from service.core.blasting.delays import NOMINAL, find_windows
from service.core.readings import Inputs


def lightened(times, charges, caps):
    times, charges, caps = (np.array(each, float) for each in (times, charges, caps))
    return lighten(find_windows(times, charges, NOMINAL), charges, caps)


@pytest.mark.parametrize("seed", range(150))
def test_the_allowance_passes_and_is_within_5_percent_of_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 40)
    times = rng.integers(0, count * rng.choice([1, 4, 10]) + 1, count)
    charges, caps = rng.uniform(5, 100, count), rng.uniform(1, 2, count) * rng.uniform(10, 200)
    inside = np.array([(times >= start) & (times < start + 8) for start in times])
    room = np.array([caps[each].min() for each in inside])
    best = -linprog(-np.ones(count), inside, room, bounds=[(0, each) for each in charges]).fun

    allowed = lightened(times, charges, caps)

    assert (inside @ allowed <= room).all()
    assert ((allowed >= 0) & (allowed <= charges)).all()
    rounding = 0.001 * count
    assert best - allowed.sum() <= 0.05 * min(best, charges.sum() - best) + rounding
    untouched = ~inside[inside @ charges > room].any(axis=0)
    assert (allowed[untouched] == charges[untouched]).all()


def test_holes_that_fire_together_lose_the_same_share():
    allowed = lightened([0, 1, 2, 50], [80, 40, 80, 70], [100] * 4)
    assert allowed == pytest.approx([40, 20, 40, 70], abs=0.002)


def test_a_hole_between_two_others_is_not_emptied_to_save_a_little():
    allowed = lightened(5 * np.arange(21), [80] * 21, [100] * 21)
    assert allowed.min() > 15


@pytest.mark.parametrize("holes", [1, 3, 400])
def test_caps_match_the_closed_form_for_every_pair(holes):
    rng = np.random.default_rng(holes)
    distances, limits = rng.uniform(200, 260, (30, holes)), rng.uniform(5, 5.2, 30)
    points = Inputs(np.ones(30), np.ones(30), np.full(30, "", object))
    exact = (limits[:, None] * distances**1.5 / 900) ** (1 / 0.7)
    wanted = rng.uniform(0.9, 1.5, holes) * exact.min(axis=0)

    caps, governs = lower_caps(
        wanted, lambda at: 900 * at.charge_kg**0.7 / at.distance_m**1.5, points, limits, distances
    )

    assert caps == pytest.approx(np.minimum(wanted, exact.min(axis=0)), rel=1e-6)
    assert (caps <= exact).all()
    assert (governs == np.where(caps < wanted, exact.argmin(axis=0), -1)).all()
