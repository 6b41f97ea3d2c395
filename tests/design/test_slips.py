"""No slip, missing input or doubt may raise an allowed charge."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.quarry import FEATURES, QUARRY, Site, as_records, codes

QUESTIONS = {
    "/max-charge": {"distance_m": 300, "limit_mm_s": 5},
    "/min-distance": {"charge_kg": 100, "limit_mm_s": 5},
    "/charge-table": {"limits_mm_s": [5]},
    "/grid": {"position": {"x_m": 0, "y_m": 0}, "charge_kg": 100, "rows": 2, "columns": 2},
}
HOUSE = {"x_m": 300, "y_m": 0, "limit_mm_s": 5}
BLAST = {"position": {"x_m": 0, "y_m": 0}, "charge_kg": 100}


def most(site, /, status=200, **body):
    return site.ask("/max-charge", status, **{"distance_m": 300, "features": FEATURES} | body)


def test_a_station_matches_as_it_does_in_uploads(site):
    assert site.predict(station=" STATION-3. ") == site.predict(station="station-3")
    assert site.predict(station="station-3")["ppv_mm_s"] != site.predict()["ppv_mm_s"]


def test_design_answers_and_receptors_refuse_an_unknown_station(site, client):
    house = HOUSE | {"station": "staton-4"}
    refusals = [site.ask(path, 422, **body, station="staton-4") for path, body in QUESTIONS.items()]
    refusals.append(site.ask("/assess", 422, **BLAST, receptors=[house | {"name": "house"}]))
    refusals.append(client.put("/sites/quarry/receptors/house", json=house).json())
    refusals.append(site.predict(422, station="staton-4", fallback=False))

    for refusal in refusals:
        assert refusal["code"] == "unknown_station"
        assert "nearest names are 'station-4', " in refusal["detail"]
    assert codes(site.predict(station="staton-4")) == ["unknown_station"]


def test_a_missing_input_keeps_the_model_and_the_station(site):
    whole = most(site, station="station-3", limit_mm_s=5)
    left_out, null = (
        most(site, station="station-3", limit_mm_s=5, features=features, fallback=False)
        for features in ({"gsi": 55}, {"gsi": 55, "burden_m": None})
    )
    assert left_out == null
    assert (null["source"], codes(null)[0]) == ("model", "missing_input")
    assert "burden_m" in null["warnings"][0]["message"]
    assert null["upper_mm_s"] / null["ppv_mm_s"] > whole["upper_mm_s"] / whole["ppv_mm_s"]
    assert null["charge_kg"] != most(site, limit_mm_s=5, features={"gsi": 55})["charge_kg"]


@pytest.mark.parametrize("slip", [{"burden_m": 0}, {"burden_m": -3}, {"gsi": 550}])
def test_an_impossible_value_is_refused(site, slip):
    for refusal in (most(site, 422, limit_mm_s=5, features=slip), site.predict(422, features=slip)):
        assert refusal["code"] == "impossible_input"
        assert next(iter(slip)) in refusal["detail"]


def test_beyond_a_stations_own_distances_the_answer_says_so(site):
    own = QUARRY.inputs.distance_m[QUARRY.inputs.station == "station-1"]
    messages = [
        str(site.predict(station="station-1", distance_m=at)["warnings"])
        for at in (own.min(), own.min() / 2)
    ]
    assert ["measured at station 'station-1'" in each for each in messages] == [False, True]


def test_a_height_of_zero_does_not_lengthen_the_distance(site):
    def assessed(z_m, **options):
        blast = BLAST | {"position": BLAST["position"] | {"z_m": z_m}}
        house = HOUSE | {"name": "house", "z_m": 1009}
        return site.ask("/assess", **blast, receptors=[house], **options)

    assert assessed(0)["max_charge_kg"] == assessed(1009)["max_charge_kg"]
    assert "height_ignored" in codes(assessed(0))
    assert "height_ignored" not in codes(assessed(1009))
    assert assessed(609, underground=True)["receptors"][0]["nearest_hole_m"] == 500


def test_a_vector_limit_on_a_component_model_is_converted(site):
    vector = most(site, limit_mm_s=10, limit_kind="vector")
    assert vector["charge_kg"] == most(site, limit_mm_s=10 / 3**0.5)["charge_kg"]
    assert (vector["ppv_kind"], vector["limit_mm_s"]) == ("vector", 10)
    assert vector["upper_mm_s"] == pytest.approx(10, rel=1e-3)
    assert vector["exceedance_probability"] == pytest.approx(0.05, abs=1e-3)
    generic = {"site": None, "limit_mm_s": 10}
    assert most(site, **generic, limit_kind="vector") == most(site, **generic)


def test_a_limit_that_no_blast_may_pass_is_met_at_a_higher_confidence(site):
    strict = most(site, limit_mm_s=10, confidence=0.99)
    standard = {"standard": "as2187-sensitive-long-maximum"}
    assert most(site, **standard) == most(site, limit_mm_s=10, never_exceed=True) == strict
    assert most(site, **standard, confidence=0.95) == most(site, limit_mm_s=10)
    blasts = [{"distance_m": 300, "charge_kg": 100} | limit for limit in (standard, {})]
    replies = site.ask("/predict/batch", blasts=blasts)["predictions"]
    assert [reply["confidence"] for reply in replies] == [0.99, 0.95]
    assert replies[0]["upper_mm_s"] > replies[1]["upper_mm_s"]


def test_a_standard_with_two_levels_is_met_at_both(client, database):
    errors = np.random.default_rng(0).lognormal(0, 1.2, len(QUARRY))
    site = Site(client, database, "wild", replace(QUARRY, ppv_mm_s=QUARRY.ppv_mm_s * errors))
    both = most(site, standard="as2187-sensitive-long")
    assert both["charge_kg"] == most(site, standard="as2187-sensitive-long-maximum")["charge_kg"]
    assert both["charge_kg"] < most(site, limit_mm_s=5)["charge_kg"]
    assert "maximum_governs" in codes(both)


def test_a_standard_says_where_it_gives_no_figure(site):
    inside, below = (most(site, standard="bs7385-framed", frequency_hz=hz) for hz in (4, 3))
    assert (inside["limit_mm_s"], below["limit_mm_s"]) == (50, pytest.approx(11.31, abs=0.01))
    assert ["outside_standard" in codes(reply) for reply in (inside, below)] == [False, True]
    assert most(site, standard="usbm-drywall")["frequency_hz"] == 2


def test_a_blast_in_a_batch_may_lower_the_frequency_of_the_shared_limit(site):
    blasts = [{"distance_m": 300, "charge_kg": 100} | own for own in ({}, {"frequency_hz": 10})]
    shared = {"standard": "din4150-dwellings", "frequency_hz": 50}
    replies = site.ask("/predict/batch", blasts=blasts, **shared)["predictions"]
    assert [reply["limit_mm_s"] for reply in replies] == [15, 5]


def test_an_implausible_law_gives_no_design_answer(client, database):
    site = Site(client, database, "scaled", replace(QUARRY, ppv_mm_s=QUARRY.ppv_mm_s / 1000))
    questions = QUESTIONS | {"/assess": BLAST | {"receptors": [HOUSE | {"name": "house"}]}}

    for path, body in questions.items():
        for selector in ({}, {"site": None, "model_id": site.law_id}):
            assert site.ask(path, 422, **body, **selector)["code"] == "implausible_law"
    assert "implausible_law" in codes(site.predict())
    client.post("/sites/scaled/law/confirm").raise_for_status()
    assert most(site, limit_mm_s=5, model_id=site.law_id)["charge_kg"] > 0


def test_an_implausible_model_gives_none_at_a_site_whose_own_law_is_sound(site, client):
    scaled = as_records(replace(QUARRY, ppv_mm_s=QUARRY.ppv_mm_s / 1000), "scaled")
    body = {"site": "quarry", "records": scaled}
    dataset = client.post("/datasets?add_to_log=false", json=body).json()
    site.choose(dataset["usbm"]["model_id"])
    assert most(site, 422, limit_mm_s=5)["code"] == "implausible_law"
