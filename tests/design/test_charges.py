import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from service.core.readings import Inputs, Readings
from service.core.simulation import Ground, simulate_site, total_charge
from service.core.spec import TrainingSpec
from service.core.training.train import train
from tests.support.quarry import FEATURES, QUARRY, WEAK, Site, codes

PROPERTY = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def regulators_summary():
    """Invented readings with the summary statistics of the US regulator's worked example."""
    rng, count = np.random.default_rng(0), 184
    k, b, sigma, r2 = 37.18, 1.159, 0.2405, 0.8328
    draws = np.column_stack([np.ones(count), rng.normal(size=(count, 2))])
    _, along, across = np.linalg.qr(draws)[0].T
    errors = across * sigma * np.sqrt(count - 2)
    log_scaled = 1.7 + along * np.linalg.norm(errors) * np.sqrt(r2 / (1 - r2)) / b
    pounds = rng.uniform(100, 1000, count)
    feet = 10**log_scaled * np.sqrt(pounds)
    inputs = Inputs(feet * 0.3048, pounds * 0.45359237, np.full(count, "", object))
    ppv_mm_s = 25.4 * k * 10 ** (errors - b * log_scaled)
    return Readings(inputs, ppv_mm_s, np.zeros(count, int), np.arange(count))


def test_the_regulators_example(client, database):
    site = Site(client, database, "osmre", regulators_summary())

    def pounds(**bound):
        return site.ask("/max-charge", distance_ft=1000, limit_in_s=1, **bound)["charge_lb"]

    # The published constants have four figures, and the charge goes as their 1.7th power.
    assert site.dataset["usbm"]["k"] == pytest.approx(376.79, rel=1e-3)
    assert pounds() == pytest.approx(400.2, rel=3e-3)
    assert pounds(bound="two_sigma") == pytest.approx(288.5, rel=3e-3)
    assert pounds(confidence=0.5) == pytest.approx(1951, rel=3e-3)
    by_standard = site.ask("/max-charge", distance_ft=1000, standard="us-30cfr816")
    assert by_standard["charge_lb"] == pounds()
    assert by_standard["unmonitored_charge_lb"] == pytest.approx(330.6, abs=0.05)


def test_answers_fed_back_never_exceed_the_limit_in_either_units(site, client, database):
    weak = Site(client, database, "weak", WEAK)
    sources = [{"features": FEATURES}, {}, {"site": None}, {"site": weak.name}]

    @PROPERTY
    @given(
        st.sampled_from(sources),
        st.sampled_from([None, "station-1"]),
        st.floats(30, 5000),
        st.floats(0.5, 100),
        st.floats(0.5, 0.999),
    )
    def holds(source, station, distance_m, limit_mm_s, confidence):
        shared = source | {"station": station, "confidence": confidence}
        metric = site.ask("/max-charge", distance_m=distance_m, limit_mm_s=limit_mm_s, **shared)
        feet, inches = distance_m / 0.3048, limit_mm_s / 25.4
        imperial = site.ask("/max-charge", distance_ft=feet, limit_in_s=inches, **shared)
        charge_kg, charge_lb = metric["charge_kg"], imperial["charge_lb"]
        assert charge_lb * 0.45359237 == pytest.approx(charge_kg, rel=2e-4)

        back = site.ask("/predict", distance_m=distance_m, charge_kg=charge_kg, **shared)
        assert back["upper_mm_s"] <= limit_mm_s
        if "capped_by_site_law" not in codes(metric) and charge_kg < 9e5:
            assert back["upper_mm_s"] > 0.999 * limit_mm_s
        back = site.ask("/predict", distance_ft=feet, charge_lb=charge_lb, **shared)
        assert back["upper_in_s"] <= inches

        least = site.ask("/min-distance", charge_kg=charge_kg, limit_mm_s=limit_mm_s, **shared)
        assert least["upper_mm_s"] <= limit_mm_s
        assert least["distance_m"] == pytest.approx(distance_m, rel=1e-3) or charge_kg > 9e5

    holds()


@pytest.mark.slow
def test_the_charge_keeps_95_percent_under_the_limit_beside_a_proxy(client, database):
    ground, rng, kept = Ground(), np.random.default_rng(0), []
    scatter = np.hypot.reduce(
        [ground.reading_scatter, ground.blast_scatter, ground.station_scatter]
    )
    for seed in range(4):
        readings = simulate_site(seed, blasts=100, stations=0, design=total_charge)
        site = Site(client, database, f"site-{seed}", readings)
        site.serve(train(readings, TrainingSpec(seed=seed)))
        # The total stays that of a small blast while the charge per delay is raised.
        table = site.ask(
            "/charge-table",
            distances_m=[300, 450, 600],
            limits_mm_s=[5, 8],
            features={"total_charge_kg": 800},
        )
        assert table["source"] == "model"
        for row in table["rows"]:
            truth = ground.log_median(row["distance_m"], row["charge_kg"])
            kept.append(np.mean(np.exp(rng.normal(truth, scatter, 20_000)) <= row["limit_mm_s"]))
    assert 0.93 <= np.mean(kept) <= 0.975
    assert min(kept) > 0.9


def test_beyond_the_charges_measured_the_answer_is_flagged_and_held(client, database):
    site = Site(client, database, "weak", WEAK)
    distances = [100, 200, 400, 800]
    flat = replace(WEAK, ppv_mm_s=50 * (WEAK.inputs.charge_kg / WEAK.inputs.distance_m**2) ** 0.2)
    site.serve(train(flat, TrainingSpec(algorithm="general")))

    table = site.ask("/charge-table", distances_m=distances, limits_mm_s=[30, 60])

    assert table["source"] == "model"
    charges = np.array([row["charge_kg"] for row in table["rows"]]).reshape(4, 2)
    assert charges.min() > WEAK.inputs.charge_kg.max()
    assert (charges[:, 1] / charges[:, 0]).max() <= 2 ** (2 / 1.6) * 1.001
    assert (charges[1:] / charges[:-1]).max() <= 4 * 1.001
    assert {"extrapolation", "capped_by_site_law"} <= set(table["rows"][-1]["flags"])


def test_a_model_that_is_not_monotone_is_never_inverted(site):
    site.serve("paper")
    question = {"limit_mm_s": 5, "features": FEATURES}
    for path, given_value in [("/max-charge", "distance_m"), ("/min-distance", "charge_kg")]:
        reply = site.ask(path, **question, **{given_value: 300})
        assert (reply["model_id"], codes(reply)[0]) == (site.law_id, "not_monotone")
        refused = site.ask(path, 422, **question, **{given_value: 300}, fallback=False)
        assert refused["code"] == "not_monotone"


def test_min_distance_clears_a_limit_that_steps_down(site):
    def distance(charge_kg, **limit):
        return site.ask("/min-distance", site=None, charge_kg=charge_kg, **limit)["distance_m"]

    def charge(distance_m, limit_mm_s):
        return (distance_m * (limit_mm_s / 4560) ** (1 / 1.6)) ** 2

    us = {"standard": "us-30cfr816"}
    assert distance(charge(60, 31.75), **us) == pytest.approx(60, rel=1e-4)
    # It meets 31.75 at 85 m, but just past 300 ft it would be over 25.4 again.
    assert distance(charge(85, 31.75), **us) == distance(charge(85, 31.75), limit_mm_s=25.4)
    assert distance(charge(85, 31.75), **us) > 91.44


def test_limits_can_be_curves_and_standards(site, client):
    def limit(**given_limit):
        return site.ask("/max-charge", distance_m=300, **given_limit)["limit_mm_s"]

    curve = [{"frequency_hz": 10, "limit_mm_s": 5}, {"frequency_hz": 30, "limit_in_s": 1}]
    assert [limit(limit_curve=curve, frequency_hz=hz) for hz in (None, 20, 99)] == [5, 15.2, 25.4]
    for standard in client.get("/limits").json()["items"]:
        values = [value for _, value in standard["limit"]["points"]]
        assert min(values) <= limit(standard=standard["id"]) <= max(values)
    assert "limit_mm_s" in site.ask("/max-charge", 422, distance_m=300)["detail"]


def test_when_no_charge_will_do_the_answer_is_zero(site):
    reply = site.ask("/max-charge", distance_m=1, limit_mm_s=0.001)
    assert (reply["charge_kg"], "no_charge_allowed" in codes(reply)) == (0, True)


def test_a_table_is_max_charge_for_each_cell_as_json_or_csv(site, client):
    limits = [{"limit_in_s": 0.5}, {"standard": "din4150-dwellings"}]
    body = {"site": "quarry", "distances_ft": [800, 1600], "limits": limits, "features": FEATURES}

    table = client.post("/charge-table", json=body).json()
    text = client.post("/charge-table?format=csv", json=body).text

    cells = [
        site.ask("/max-charge", distance_ft=feet, features=FEATURES, **limit)
        for feet in (800, 1600)
        for limit in limits
    ]
    lines = list(csv.DictReader(io.StringIO(text)))
    for cell, row, line in zip(cells, table["rows"], lines, strict=True):
        assert cell["charge_lb"] == row["charge_lb"] == float(line["charge_lb"])
        assert list(dict.fromkeys(codes(cell))) == row["flags"] == line["flags"].split()
        assert line["model_id"] == cell["model_id"]


def test_a_tables_distances_span_those_measured_by_default(site):
    distances = [row["distance_m"] for row in site.ask("/charge-table", limits_mm_s=[5])["rows"]]
    assert distances[0] <= QUARRY.inputs.distance_m.min() < distances[1]
    assert distances[-2] < QUARRY.inputs.distance_m.max() <= distances[-1]
