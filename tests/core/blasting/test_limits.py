import math

import numpy as np
import pytest

from service.core.blasting import generic
from service.core.blasting.inversion import max_charge
from service.core.blasting.limits import AIRBLAST_STANDARDS, STANDARDS, LimitCurve
from service.core.blasting.units import KG_PER_LB, M_PER_FT
from service.core.readings import Inputs


def limit(name, hz=None, distance_m=100.0):
    return STANDARDS[name].limit.at(distance_m, hz)


@pytest.mark.parametrize(
    ("hz", "expected"),
    [
        (2, [9.58, 9.58, 5, 7.54]),
        (8, [19.05, 12.70, 5, 16.82]),
        (12, [19.05, 15.32, 5.5, 18.64]),
        (20, [25.53, 25.53, 7.5, 26]),
        (35, [44.69, 44.69, 11.25, 44]),
        (60, [50.80, 50.80, 16, 50]),
    ],
)
def test_frequency_curves_give_the_check_values(hz, expected):
    names = ["usbm-drywall", "usbm-plaster", "din4150-dwellings", "bs7385-residential"]
    assert [limit(name, hz) for name in names] == pytest.approx(expected, abs=0.005)
    assert limit("nbr9653", hz) == limit("bs7385-residential", hz)


@pytest.mark.parametrize(("name", "plateau"), [("usbm-drywall", 19.05), ("usbm-plaster", 12.7)])
def test_usbm_corners_follow_from_its_displacements(name, plateau):
    for hz in np.geomspace(0.5, 200, 200):
        low, high = (2 * math.pi * hz * displacement for displacement in (0.762, 0.2032))
        assert limit(name, hz) == pytest.approx(min(low, max(plateau, high), 50.8), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "frequencies", "expected"),
    [
        ("din4150-commercial", [1, 10, 50, 100, 300], [20, 20, 40, 50, 50]),
        ("din4150-sensitive", [1, 10, 50, 100, 300], [3, 3, 8, 10, 10]),
        ("bs7385-framed", [4, 100], [50, 50]),
        ("dgms-houses", [7.9, 8, 25, 25.1], [5, 10, 10, 15]),
        ("dgms-industrial", [7.9, 8, 25, 25.1], [10, 20, 20, 25]),
        ("dgms-historic", [7.9, 8, 25, 25.1], [2, 5, 5, 10]),
        ("as2187-sensitive-long", [None], [5]),
        ("as2187-sensitive-long-maximum", [None], [10]),
        ("as2187-sensitive-short", [None], [10]),
        ("as2187-occupied-commercial", [None], [25]),
        ("as2187-unoccupied", [None], [100]),
        ("bs7385-residential", [4], [15]),
    ],
)
def test_tabled_limits(name, frequencies, expected):
    assert [limit(name, hz) for hz in frequencies] == expected


@pytest.mark.parametrize(
    ("feet", "mm_s", "scaled_distance"),
    [(300, 31.75, 50), (300.5, 25.4, 55), (5000, 25.4, 55), (5000.5, 19.05, 65)],
)
def test_us_bands_take_the_stricter_between_whole_feet(feet, mm_s, scaled_distance):
    standard = STANDARDS["us-30cfr816"]
    assert standard.limit.at(feet * M_PER_FT) == mm_s
    pounds = standard.unmonitored_charge_kg(feet * M_PER_FT) / KG_PER_LB
    assert pounds == pytest.approx((feet / scaled_distance) ** 2)


def test_generic_median_line_gives_the_check_values():
    inputs = Inputs(np.array([100.0, 500.0]), np.array([100.0, 100.0]), np.array(["", ""], object))
    assert generic.median(inputs)[1] == pytest.approx(2.18, abs=0.005)
    allowed = max_charge(generic.median, inputs, np.array([5.0, 5.0]))
    assert allowed == pytest.approx([11.29, 282.2], rel=3e-4)


def test_below_its_range_a_standard_keeps_to_a_displacement():
    assert limit("bs7385-framed", 2) == pytest.approx(2 * math.pi * 2 * 0.6)
    assert limit("din4150-dwellings", 0.5) == 2.5
    for standard in STANDARDS.values():
        low = (standard.frequency_range_hz or [0])[0]
        assert not low or limit(standard.id, 0.9 * low) < limit(standard.id, low)


def test_published_airblast_limits():
    assert {name: each.limit_db for name, each in AIRBLAST_STANDARDS.items()} == {
        "us-30cfr816-0.1hz": 134,
        "us-30cfr816-2hz": 133,
        "us-30cfr816-6hz": 129,
        "nbr9653": 134,
        "queensland": 115,
        "queensland-maximum": 120,
    }


@pytest.mark.parametrize("published", [STANDARDS, AIRBLAST_STANDARDS])
def test_a_limit_for_most_blasts_names_the_one_for_all(published):
    for each in published.values():
        assert (each.share_of_blasts < 1) == (each.maximum is not None)
        assert not each.maximum or published[each.maximum].confidence == 0.99


def test_a_low_frequency_does_not_hide_a_dip_in_a_curve():
    curve = LimitCurve(points=[(1, 20), (8, 5), (40, 30)])
    assert [curve.lowest_from(hz) for hz in (2, 24)] == [5, 17.5]
