import math

import numpy as np
import pytest

from service.core.blasting.geometry import Geometry

RNG = np.random.default_rng(0)
POSITIONS = RNG.uniform([0, 0, 900, 200, 200, 700], [50, 50, 1000, 600, 600, 800], (30, 6))
PLAN, SLANT = (np.linalg.norm((POSITIONS[:, 3:] - POSITIONS[:, :3])[:, :n], axis=1) for n in (2, 3))
UNKNOWN, NEAR, FAR = Geometry(), Geometry(nearest_m=20), Geometry(nearest_m=300)


def distance(geometry, blast_z, station_z, plan_m, **options):
    blast, station = np.array([[0, 0, blast_z]], float), np.array([[plan_m, 0, station_z]], float)
    return geometry.distances(blast, station, **options)[0].item()


@pytest.mark.parametrize("logged", [PLAN, SLANT])
def test_distance_is_measured_as_the_log_measures_it(logged):
    geometry = Geometry.of(logged.round(), POSITIONS)
    measured, doubted = geometry.distances(POSITIONS[:, :3], POSITIONS[:, 3:])
    assert measured == pytest.approx(logged)
    assert not doubted.any()


def test_a_log_with_no_heights_is_in_plan_only_if_its_distances_say_so():
    flat = POSITIONS * [1, 1, np.nan, 1, 1, np.nan]
    assert [Geometry.of(each, flat).measure for each in (PLAN, SLANT)] == ["plan", None]


@pytest.mark.parametrize(
    ("geometry", "blast_z", "station_z", "plan_m", "counts"),
    [
        (UNKNOWN, 1200, 900, 400, True),
        (UNKNOWN, 0, 12, 400, True),
        (UNKNOWN, 0, 1009, 400, False),
        (UNKNOWN, 300, 0, 400, False),
        (UNKNOWN, 109, 1009, 1200, False),
        (UNKNOWN, 470, 500, 5, False),
        (NEAR, 470, 500, 5, True),
        (NEAR, -30, 0, 0, True),
        (NEAR, 0, 40, 20, False),
        (NEAR, 109, 1009, 5, False),
        (FAR, 470, 500, 5, False),
        (Geometry.of(SLANT, POSITIONS), 1000, 720, 30, True),
        (Geometry.of(SLANT, POSITIONS), 1700, 720, 30, False),
        (Geometry.of(SLANT, POSITIONS), 0, 250, 30, False),
    ],
)
def test_a_height_counts_only_where_it_is_believable(geometry, blast_z, station_z, plan_m, counts):
    slant = math.hypot(plan_m, station_z - blast_z)
    assert distance(geometry, blast_z, station_z, plan_m) == pytest.approx(
        slant if counts else plan_m
    )
    assert distance(geometry, blast_z, station_z, plan_m, underground=True) == pytest.approx(slant)


def test_a_log_whose_datum_is_the_tunnel_bears_out_a_height_of_zero():
    positions = np.array([[0, 0, 0, 60, 0, 80.0]])
    assert distance(Geometry.of(np.array([100.0]), positions), 0, 80, 60) == 100
