import math

import numpy as np
import pytest

from service.core.blasting.delays import governing_holes, heaviest_windows


def level(point, distance_m, charge_kg):
    return charge_kg**0.8 * distance_m ** -(1.0 + point % 3 / 2)


@pytest.mark.parametrize(
    ("times", "heaviest"),
    [([0, 8, 16], 10), ([0.1, 8.1], 10), ([0, 7.999], 20), ([0, 5, 10, 12], 30), ([3, 3, 3], 30)],
)
def test_holes_exactly_8_ms_apart_are_separate(times, heaviest):
    windows = heaviest_windows(np.array(times, float), np.full(len(times), 10.0))
    assert windows.charge_kg.max() == heaviest


@pytest.mark.parametrize(("seed", "count"), [(0, 40), (1, 40), (2, 40), (3, 30_000)])
def test_the_governing_window_is_the_worst_of_every_window(seed, count):
    rng = np.random.default_rng(seed)
    holes, points = rng.uniform(0, 100, (60, 3)), rng.uniform(-100, 200, (count, 3))
    points[::2, 2] = np.nan
    times, masses = rng.integers(0, 200, 60).astype(float), rng.integers(5, 90, 60).astype(float)

    windows = heaviest_windows(times, masses)
    found = governing_holes(holes, windows.charge_kg, points, level, least_m=0.1)

    for index in range(0, count, count // 40):
        axes = 2 if math.isnan(points[index, 2]) else 3
        distances = np.array([math.dist(hole[:axes], points[index, :axes]) for hole in holes])
        every = [(times >= start) & (times < start + 8) for start in np.arange(-8, 200, 0.5)]
        worst = max(
            level(index, distances[inside].min(), masses[inside].sum())
            for inside in every
            if inside.any()
        )
        inside = windows.holes(found.hole[index])
        assert level(index, distances[inside].min(), masses[inside].sum()) == pytest.approx(worst)
        assert np.ptp(times[inside]) < 8
        assert windows.start_ms[found.hole[index]] == times[inside].min()
        assert found.distance_m[index] == pytest.approx(distances[inside].min())
        assert found.nearest_m[index] == pytest.approx(distances.min())
