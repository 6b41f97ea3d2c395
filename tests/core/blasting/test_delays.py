import numpy as np
import pytest
from scipy.spatial.distance import cdist

from service.core.blasting.delays import NOMINAL, Timing, find_windows, governing_holes


def level(point, distance_m, charge_kg):
    return charge_kg**0.8 * distance_m ** -(1.0 + point % 3 / 2)


def heaviest(times, timing):
    return find_windows(np.array(times, float), np.full(len(times), 10.0), timing).charge_kg.max()


@pytest.mark.parametrize(
    ("times", "expected"),
    [([0, 8, 16], 10), ([0.1, 8.1], 10), ([0, 7.999], 20), ([0, 5, 10, 12], 30), ([3, 3, 3], 30)],
)
def test_with_no_scatter_holes_exactly_8_ms_apart_are_separate(times, expected):
    assert heaviest(times, NOMINAL) == expected


@pytest.mark.parametrize(
    ("times", "timing", "expected"),
    [
        ([0, 8.5], Timing(), 20),
        ([0, 9], Timing(), 10),
        ([500, 514], Timing(), 20),
        ([3000, 3017], Timing(), 10),
        ([3000, 3040], Timing(scatter_percent=1), 20),
        ([500, 509], Timing(scatter_percent=0.05), 10),
        ([0, 10.8], Timing(scatter_ms=2), 20),
        ([0, 10.9], Timing(scatter_ms=2), 10),
        ([0, 24], Timing(window_ms=25, scatter_ms=0), 20),
    ],
)
def test_holes_that_may_well_overlap_count_together(times, timing, expected):
    assert heaviest(times, timing) == expected


@pytest.mark.parametrize("seed", range(4))
def test_windows_are_the_largest_sets_whose_holes_all_overlap(seed):
    rng = np.random.default_rng(seed)
    times, timing = rng.integers(-50, 400, 40).astype(float), Timing(scatter_percent=2)
    scatter = 0.02 * (times - times.min())
    together = np.abs(times - times[:, None]) < 8 + (scatter + scatter[:, None]) / 2**0.5
    sets = {
        frozenset(np.flatnonzero(row & (times >= at)))
        for at, row in zip(times, together, strict=True)
    }

    windows = find_windows(times, np.ones(40), timing)

    found = {frozenset(windows.holes(window)) for window in range(len(windows.first))}
    assert found == {each for each in sets if not any(each < other for other in sets)}


@pytest.mark.parametrize("seed", range(3))
def test_the_governing_window_is_the_worst_of_every_window(seed):
    rng = np.random.default_rng(seed)
    distances = cdist(rng.uniform(-100, 200, (40, 3)), rng.uniform(0, 100, (60, 3)))
    times, masses = rng.integers(0, 200, 60).astype(float), rng.integers(5, 90, 60).astype(float)
    every = [(times >= start) & (times < start + 8) for start in times]

    windows = find_windows(times, masses, NOMINAL)
    found = governing_holes(distances, windows.charge_kg[windows.heaviest], level)

    for point, (row, hole) in enumerate(zip(distances, found, strict=True)):
        worst = max(level(point, row[inside].min(), masses[inside].sum()) for inside in every)
        inside = windows.holes(windows.heaviest[hole])
        assert level(point, row[hole], masses[inside].sum()) == pytest.approx(worst)
        assert windows.start_ms[windows.heaviest[hole]] == times[inside].min()
