"""What answers take from the site's log besides its PPV."""

import numpy as np
import pytest

from service.core.simulation import simulate_airblast, simulate_site
from tests.support.quarry import as_records, codes
from tests.support.site_log import GROUND, HISTORY, LoggedSite, record

PAST = simulate_site(1, blasts=40, ground=GROUND)
HEARD = [
    each | {"airblast_db": level}
    for each, level in zip(
        as_records(PAST), simulate_airblast(PAST, np.random.default_rng(0)), strict=True
    )
]
HOLES = [{"x_m": 5 * at, "y_m": 0, "charge_kg": 70, "time_ms": 25 * (at // 2)} for at in range(6)]


@pytest.fixture
def site(client):
    return LoggedSite(client)


def test_the_stricter_quantity_governs_every_design_answer(site):
    site.add(HEARD)
    predicted = site.predict(charge_kg=60)
    limit_db = predicted["airblast_upper_db"]
    assert 9 < limit_db - predicted["airblast_db"] < 14
    chance = site.predict(charge_kg=60, limit_db=limit_db)["airblast_exceedance_probability"]
    assert chance == pytest.approx(0.05)

    by_air, by_ground = (
        site.ask("/max-charge", distance_m=300, limit_db=limit_db, limit_mm_s=limit)
        for limit in (50, 2)
    )
    assert (by_air["governed_by"], by_air["charge_kg"]) == ("airblast", pytest.approx(60, 1e-4))
    assert (by_ground["governed_by"], by_ground["upper_mm_s"]) == (
        "vibration",
        pytest.approx(2, 1e-3),
    )
    least = site.ask("/min-distance", charge_kg=60, limit_db=limit_db)
    assert (least["governed_by"], least["distance_m"]) == ("airblast", pytest.approx(300, 1e-4))
    rows = site.ask("/charge-table", distances_m=[300], limits_mm_s=[50, 2], limit_db=limit_db)[
        "rows"
    ]
    for row, expected in zip(rows, (by_air, by_ground), strict=True):
        assert (row["charge_kg"], row["governed_by"]) == (
            expected["charge_kg"],
            expected["governed_by"],
        )


def test_a_receptors_airblast_limit_lightens_the_holes(site):
    site.add(HEARD)
    limit_db = site.predict(charge_kg=100)["airblast_upper_db"]
    house = {"x_m": 325, "y_m": 0, "limit_mm_s": 50, "limit_db": limit_db}
    site.request("PUT", "/receptors/house", json=house)

    found = site.ask("/assess", holes=HOLES)

    assert (found["within_limits"], found["governed_by"]) == (False, "airblast")
    assert found["receptors"][0]["airblast_upper_db"] == pytest.approx(
        site.predict(charge_kg=140)["airblast_upper_db"]
    )
    assert [each["governed_by"] for each in found["failing_windows"]] == ["airblast"] * 3
    assert [each["allowed_kg"] for each in found["holes"][-2:]] == pytest.approx([50, 50], abs=0.01)
    pairs = zip(HOLES, found["holes"], strict=True)
    assert site.ask(
        "/assess", holes=[hole | {"charge_kg": at["allowed_kg"]} for hole, at in pairs]
    )["within_limits"]


def test_a_published_airblast_limit_is_met_at_each_of_its_levels(site):
    site.add(HEARD)

    def most(**limit):
        return site.ask("/max-charge", distance_m=2000, **limit)["charge_kg"]

    tiers = most(limit_db=115), most(limit_db=120, confidence=0.99)
    assert most(airblast_standard="queensland") == min(tiers) > 0


def test_with_no_airblast_readings_there_is_no_number_and_no_limit(site, client):
    site.add(HISTORY)
    assert "airblast_db" not in site.predict()
    body = {"site": "pit", "distance_m": 300, "limit_mm_s": 5, "limit_db": 120}
    assert client.post("/max-charge", json=body).json()["code"] == "no_airblast_readings"
    site.request("PUT", "/receptors/farm", json={"x_m": 300, "y_m": 0, "limit_db": 120})
    assert "farm" in client.post("/assess", json={"site": "pit", "holes": HOLES}).json()["detail"]


def test_each_reading_keeps_the_airblast_forecast_from_before_its_blast(site):
    site.add(HEARD)
    before = {name: site.predict(station=name) for name in ("station-1", "station-2")}

    for name in before:
        site.add([record("B1", name, airblast_db=150)])

    for reading in site.readings(blast_id="B1"):
        for name in ("ppv_mm_s", "upper_mm_s", "airblast_db", "airblast_upper_db"):
            assert reading["forecast"][name] == pytest.approx(before[reading["station"]][name])


def test_airblast_that_keeps_breaking_its_bound_widens_it(site, client):
    site.add(HEARD)
    level = site.predict()["airblast_upper_db"] + 12
    loud = [record(f"B{at}", None, airblast_db=level, ppv_mm_s=3 + at / 10) for at in range(3)]
    for each in loud:
        site.add([each])
    at_once = LoggedSite(client, "unscored")
    at_once.add(HEARD + loud)

    scorecard, answer = site.shown()["scorecard"], site.predict()

    assert (scorecard["drifted"], scorecard["airblast"]["drifted"]) == (False, True)
    assert "drifted" in codes(answer)
    assert answer["airblast_upper_db"] > at_once.predict()["airblast_upper_db"] + 5


def test_a_limit_is_read_at_a_low_frequency_of_the_sites_own(site):
    rng = np.random.default_rng(0)
    site.add(
        [
            each | {"frequency_hz": rng.uniform(20, 60) * (300 / each["distance_m"]) ** 0.5}
            for each in HISTORY
        ]
    )

    def most(distance_m, **more):
        return site.ask("/max-charge", distance_m=distance_m, standard="usbm-drywall", **more)

    near, far = most(300), most(9000)
    assert (13 < near["frequency_hz"] < 22, far["frequency_hz"]) == (True, 2)
    assert ("frequency_from_readings" in codes(near), "frequency_assumed" in codes(far)) == (
        True,
        True,
    )
    assert near["charge_kg"] == most(300, frequency_hz=near["frequency_hz"])["charge_kg"]

    asking = {"charge_kg": 2000, "standard": "usbm-drywall"}
    least_m = site.ask("/min-distance", **asking)["distance_m"]
    blasts = [
        {"distance_m": at} | asking for at in least_m * np.append(0.999, np.geomspace(1, 20, 300))
    ]
    replies = site.ask("/predict/batch", blasts=blasts)["predictions"]
    assert [each["upper_mm_s"] <= each["limit_mm_s"] for each in replies] == [False] + [True] * 300


def test_a_vector_limit_is_converted_by_the_sites_own_ratio(site):
    ratios = np.linspace(1.05, 1.25, len(HISTORY))
    site.add(
        [
            each | {"vector_sum_mm_s": ratio * each["ppv_mm_s"]}
            for each, ratio in zip(HISTORY, ratios, strict=True)
        ]
    )
    vector = site.predict(limit_mm_s=5, limit_kind="vector")
    assert vector["upper_mm_s"] / site.predict()["upper_mm_s"] == pytest.approx(1.23, abs=0.005)


@pytest.mark.parametrize(("across", "expected_m"), [(1, 400), (0.8, 500)])
def test_answers_and_new_readings_measure_distance_as_the_log_does(site, across, expected_m):
    def ends(east_m):
        blast = {"blast_x_m": 0, "blast_y_m": 0, "blast_z_m": 1000}
        return blast | {
            "station_x_m": east_m,
            "station_y_m": 0,
            "station_z_m": 1000 - 0.75 * east_m,
        }

    site.add([each | ends(across * each["distance_m"]) for each in HISTORY])

    assert site.ask("/predict", charge_kg=100, **ends(400))["distance_m"] == expected_m
    assert site.put("B1", "new", ppv_mm_s=3, charge_kg=100, **ends(400))["distance_m"] == expected_m


def test_the_law_allows_for_a_loud_station_and_gives_a_quiet_one_no_discount(site):
    factors = {"station-1": 3, "station-2": 1 / 3}
    site.add(
        [
            each | {"ppv_mm_s": each["ppv_mm_s"] * factors.get(each["station"], 1)}
            for each in HISTORY
        ]
    )
    loud = [each for each in site.readings() if each["station"] == "station-1"]

    blasts = [
        {name: each[name] for name in ("distance_m", "charge_kg", "station")} for each in loud
    ]
    replies = site.ask("/predict/batch", blasts=blasts)["predictions"]

    under = [
        each["ppv_mm_s"] <= reply["upper_mm_s"] for each, reply in zip(loud, replies, strict=True)
    ]
    assert np.mean(under) >= 0.95
    assert site.allowed(station="station-1")["charge_kg"] < 0.7 * site.allowed()["charge_kg"]
    assert site.allowed(station="station-2")["charge_kg"] == site.allowed()["charge_kg"]
