import json
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from prometheus_client import REGISTRY
from scipy import stats

from service.keys.operations import create_key
from tests.support.quarry import FEATURES, QUARRY, WEAK, Site, codes, trained


@pytest.fixture
def site(client, database):
    return Site(client, database)


def test_with_no_site_the_generic_constants_answer(client):
    body = {"distance_m": 500, "charge_kg": 100, "limit_mm_s": 5}

    reply = client.post("/predict", json=body).json()

    assert (reply["ppv_mm_s"], reply["upper_mm_s"]) == pytest.approx((2.18, 8.72), abs=0.005)
    assert reply["source"] == "generic_usbm"
    assert reply["confidence"] is reply["model_id"] is reply["exceedance_probability"] is None
    assert codes(reply) == ["no_site", "generic_constants"]
    for refused in ({"fallback": False}, {"bound": "two_sigma"}):
        assert client.post("/predict", json=body | refused).status_code == 422
    for unknown in ({"site": "typo"}, {"model_id": "typo"}):
        assert client.post("/predict", json=body | unknown).status_code == 404


def test_the_site_law_agrees_with_statsmodels(site):
    scaled = np.log(QUARRY.inputs.distance_m / np.sqrt(QUARRY.inputs.charge_kg))
    fit = sm.OLS(np.log(QUARRY.ppv_mm_s), sm.add_constant(scaled)).fit()
    point = fit.get_prediction([1, np.log(300 / np.sqrt(120))])
    mean, spread = point.predicted_mean[0], point.se_obs[0]

    reply = site.predict(confidence=0.9, limit_mm_s=6)

    assert (reply["source"], codes(reply)) == ("site_usbm", ["no_model"])
    assert reply["model_id"] == site.law_id
    assert reply["ppv_mm_s"] == pytest.approx(np.exp(mean))
    # The site law allows for what a blast's readings share. An explicit `usbm` job does not.
    plain = site.predict(model_id=site.add("usbm"), confidence=0.9, limit_mm_s=6)
    assert plain["upper_mm_s"] == pytest.approx(np.exp(point.conf_int(obs=True, alpha=0.2)[0, 1]))
    assert 1 < reply["upper_mm_s"] / plain["upper_mm_s"] < 1.02
    chance = stats.t.sf((np.log(6) - mean) / spread, fit.df_resid)
    assert plain["exceedance_probability"] == pytest.approx(chance)

    site.serve("anchored")
    line = site.predict(bound="two_sigma")
    assert line["upper_mm_s"] == pytest.approx(np.exp(mean + 2 * np.sqrt(fit.scale)))
    assert (line["confidence"], codes(line)) == (None, ["two_sigma_needs_law"])


def test_the_chosen_or_pinned_model_answers(site, client):
    model_id, pinned = site.serve("anchored"), site.add("usbm")
    inputs = QUARRY.inputs.take([7])
    values = {name: column[0] for name, column in inputs.columns().items()}
    place = {name: values.pop(name) for name in ("distance_m", "charge_kg")}

    reply = site.predict(**place, features=values, station=inputs.station[0])

    expected = trained("anchored").model.forecast(inputs)
    assert (reply["ppv_mm_s"], reply["upper_mm_s"]) == (expected.median[0], expected.upper()[0])
    assert (reply["source"], reply["model_id"], reply["warnings"]) == ("model", model_id, [])
    assert site.predict(site=None, model_id=pinned)["model_id"] == pinned
    at_bound = site.predict(limit_mm_s=site.predict()["upper_mm_s"])
    assert at_bound["exceedance_probability"] == pytest.approx(0.05, abs=1e-3)


def test_a_fallback_is_counted_and_can_be_refused(site):
    def counted():
        return REGISTRY.get_sample_value("ppvcast_fallbacks_total", {"reason": "missing_input"})

    site.serve("paper")
    before = counted() or 0

    reply = site.predict(features={"gsi": 50})

    assert (reply["source"], codes(reply)[0]) == ("site_usbm", "missing_input")
    assert "burden_m" in reply["warnings"][0]["message"]
    assert counted() == before + 1
    assert "burden_m" in site.predict(422, features={"gsi": 50}, fallback=False)["detail"]


def test_warnings_name_their_cause(site):
    site.serve("anchored")
    for change, code, named in [
        ({"distance_m": 5000}, "extrapolation", "distance_m"),
        ({"charge_kg": 1}, "extrapolation", "charge_kg"),
        ({"features": FEATURES | {"gsi": 99}}, "extrapolation", "gsi"),
        ({"station": "shcool"}, "unknown_station", "shcool"),
        ({"features": FEATURES | {"gis": 3}}, "unknown_input", "gis"),
        ({"standard": "din4150-dwellings"}, "frequency_assumed", "2 Hz"),
        ({"limit_mm_s": 5, "limit_kind": "vector"}, "converted_to_vector", "vector"),
    ]:
        (warning,) = site.predict(**change)["warnings"]
        assert warning["code"] == code
        assert named in warning["message"]
    assert site.predict(model_id=site.add("usbm"), station="station-1")["warnings"] == []


def test_weak_data_is_flagged_in_every_answer(client, database):
    reply = Site(client, database, "weak", WEAK).predict(features={})
    assert {"few_readings", "slope_held"} <= set(codes(reply))


def test_a_header_names_an_input_in_the_columns_unit(client, database):
    columns = [QUARRY.inputs.distance_m, QUARRY.inputs.charge_kg, QUARRY.ppv_mm_s]
    columns += [QUARRY.inputs.features["gsi"], QUARRY.inputs.features["burden_m"] / 0.3048]
    lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    log = "\n".join(["distance_m,charge_kg,ppv_mm_s,GSI,Burden (ft)", *lines])
    site = Site(client, database)
    site.dataset = client.post("/datasets", data={"site": "quarry"}, files={"file": log}).json()
    site.serve("anchored")

    by_header = site.predict(features={"GSI": 55, "Burden (ft)": 3.5 / 0.3048})

    assert by_header["source"] == "model"
    assert by_header["ppv_mm_s"] == pytest.approx(site.predict()["ppv_mm_s"])
    assert "twice" in site.predict(422, features=FEATURES | {"GSI": 55})["detail"]


def test_a_paper_model_answers_only_where_it_is_positive_and_in_range(site):
    site.serve("paper")
    far, light = np.geomspace(60, 1500, 60), QUARRY.inputs.charge_kg.min()
    inputs = QUARRY.inputs.take(np.zeros(60, int))
    features = {name: np.full(60, float(value)) for name, value in FEATURES.items()}
    inputs = replace(inputs, distance_m=far, charge_kg=np.full(60, light), features=features)
    raw = trained("paper").model.forecast(inputs).median
    blasts = [{"distance_m": at, "charge_kg": light, "features": FEATURES} for at in far]

    replies = site.ask("/predict/batch", blasts=blasts)["predictions"]

    reasons = [codes(reply)[0] for reply in replies if reply["source"] == "site_usbm"]
    assert reasons.count("non_positive") == np.sum(raw <= 0) > 0
    assert codes(site.predict(charge_kg=1.01 * QUARRY.inputs.charge_kg.max()))[0] == "out_of_range"
    assert all(reply["ppv_mm_s"] > 0 for reply in replies)
    kept = [reply for reply in replies if reply["source"] == "model"]
    assert kept
    assert all("paper_recipe" in codes(reply) for reply in kept)


def test_imperial_twins_give_the_same_physical_answer(site):
    site.serve("anchored")
    metric = site.predict(distance_m=304.8, charge_kg=45.359237, limit_mm_s=2.54)
    imperial = site.ask(
        "/predict", distance_ft=1000, charge_lb=100, limit_in_s=0.1, features=FEATURES
    )

    for name in ("ppv", "upper", "limit"):
        assert imperial[f"{name}_in_s"] * 25.4 == pytest.approx(metric[f"{name}_mm_s"])
    assert imperial["exceedance_probability"] == pytest.approx(metric["exceedance_probability"])
    assert imperial["charge_lb"] == pytest.approx(100)
    assert "ppv_in_s" not in metric


def test_a_batch_equals_its_blasts_one_by_one(site):
    site.serve("anchored")
    blasts = [
        {"distance_m": 300, "charge_kg": 120, "features": FEATURES, "station": "station-2"},
        {"distance_m": 400, "charge_kg": 90},
        {"distance_ft": 9000, "charge_lb": 200, "features": FEATURES, "limit_in_s": 0.01},
        {"distance_m": 250, "charge_kg": 60, "features": FEATURES, "station": "new"},
    ]

    replies = site.ask("/predict/batch", blasts=blasts * 100, limit_mm_s=4)["predictions"]

    for blast, reply in zip(blasts, replies[-4:], strict=True):
        alone = site.ask("/predict", **blast, limit_mm_s=None if "limit_in_s" in blast else 4)
        numbers = {name: value for name, value in alone.items() if isinstance(value, float)}
        assert reply == alone | {name: pytest.approx(at, 1e-12) for name, at in numbers.items()}
    assert site.ask("/predict/batch", blasts=[]) == {"predictions": []}
    assert "blasts.3" in site.ask("/predict/batch", 422, blasts=blasts, fallback=False)["detail"]
    assert "blasts.4" in site.ask("/predict/batch", 422, blasts=[*blasts, {}])["detail"]


def test_bad_input_gets_a_problem_that_names_the_cause(site, client):
    bad_numbers = [float("nan"), float("inf"), True, 0, -1, "300", 1e308, 10**400, None]
    for change, named in [
        *(({"distance_m": value}, "distance_m") for value in bad_numbers),
        ({"features": {"gsi": float("nan")}}, "features.gsi"),
        ({"distance_ft": 10}, "distance_ft"),
        ({"distance": 10}, "distance"),
        ({"confidence": 1}, "confidence"),
        ({"bound": "two_sigma", "confidence": 0.99}, "confidence"),
        ({"limit_mm_s": 5, "standard": "nbr9653"}, "standard"),
        ({"standard": "din"}, "standard"),
        ({"limit_curve": [{"frequency_hz": 4}]}, "limit_mm_s"),
        ({"limit_curve": [{"frequency_hz": hz, "limit_mm_s": 5} for hz in (9, 4)]}, "limit_curve"),
        ({"site": "a\x00b"}, "NUL"),
        ({"station": "\ud800"}, "station"),
    ]:
        body = json.dumps({"site": "quarry", "distance_m": 300, "charge_kg": 120} | change)
        reply = client.post("/predict", content=body, headers={"content-type": "application/json"})
        assert reply.status_code == 422, change
        assert reply.headers["content-type"] == "application/problem+json"
        assert named in reply.json()["detail"]


def test_the_ends_of_every_range_give_finite_answers(site):
    site.serve("anchored")
    blasts = [
        {"distance_m": distance, "charge_kg": charge, "features": features}
        for distance in (0.001, 1e6)
        for charge in (0.001, 1e7)
        for features in ({}, {"gsi": 0, "burden_m": 1e-300}, {"gsi": 100, "burden_m": 1e12})
    ]
    reply = site.ask("/predict/batch", blasts=blasts, confidence=0.999, limit_mm_s=1e-4)
    for each in reply["predictions"]:
        assert 0 < each["ppv_mm_s"] < each["upper_mm_s"]
        assert 0 <= each["exceedance_probability"] <= 1


def test_the_shortcut_and_the_usual_way_give_the_same_reply(site, client):
    body = json.dumps({"site": "quarry", "distance_m": 300, "charge_kg": 120}).encode()
    replies = [
        client.post("/predict", content=content, headers={"content-type": media_type})
        for content, media_type in [
            (body, "application/json"),
            (iter([body[:9], body[9:]]), "application/json"),
            (body, "application/json; charset=utf-8"),
        ]
    ]
    assert [reply.json() for reply in replies] == [site.predict(features=None)] * 3


def test_a_key_for_one_site_learns_nothing_from_anothers_loaded_models(site, client, database):
    questions = [{"site": "quarry"}, {"model_id": site.law_id}]
    questions.append({"site": "own", "model_id": site.law_id})
    site.predict(), site.predict(model_id=site.law_id)
    with database.write() as session:
        _, secret = create_key(session, "own", "predict", ["own"])
    client.headers["authorization"] = f"Bearer {secret}"

    refusals = [site.predict(404, **{"site": None} | question)["code"] for question in questions]

    assert refusals == ["site_not_found", "model_not_found", "model_not_found"]
