from dataclasses import replace

import numpy as np
import pytest

from service.core.models.site_law import fit_site_law
from service.core.monitoring.drift import find_drift
from service.core.simulation import Ground, simulate_site
from service.core.stats.metrics import log_errors
from tests.support.quarry import QUARRY, Site, as_records, codes

GROUND = Ground(blast_scatter=0.3, station_scatter=0)


def later(seed, blasts=30, censored_share=0.0, **changes):
    ground = replace(GROUND, **changes)
    return simulate_site(seed, blasts=blasts, ground=ground, censored_share=censored_share)


def share_drifted(**changes):
    verdicts = []
    for seed in range(100):
        law, readings = fit_site_law(later(1000 + seed, 60)), later(seed, **changes)
        forecast = law.forecast(readings.inputs)
        errors = log_errors(readings.ppv_mm_s, forecast.median)
        verdicts.append(find_drift(readings, errors, forecast, 0.95, 60).verdict)
    return verdicts.count("drifted") / len(verdicts)


@pytest.mark.parametrize("censored_share", [0, 0.4])
def test_unchanged_ground_seldom_raises_an_alarm(censored_share):
    assert share_drifted(censored_share=censored_share) <= 0.1


@pytest.mark.parametrize("change", [{"k": 1200}, {"k": 550}, {"reading_scatter": 0.8}])
def test_changed_ground_is_found(change):
    assert share_drifted(**change) >= 0.8


def check(site, model_id, dataset_id, status=200):
    reply = site.client.post(f"/models/{model_id}/check", json={"dataset_id": dataset_id})
    assert reply.status_code == status, reply.text
    return reply.json()


def test_only_the_later_blasts_of_a_grown_dataset_are_scored(client, database):
    site, added = Site(client, database, readings=later(1, 60)), later(2, k=1600)
    body = {"records": as_records(added, "later")}
    grown = client.post(f"/datasets/{site.dataset['id']}/records", json=body).json()

    found = check(site, site.law_id, grown["id"])

    asked = ("distance_m", "charge_kg", "station")
    blasts = [{name: row[name] for name in asked} for row in as_records(added)]
    replies = site.ask("/predict/batch", model_id=site.law_id, blasts=blasts)["predictions"]
    median, upper = ([reply[name] for reply in replies] for name in ("ppv_mm_s", "upper_mm_s"))
    assert found["bias_ratio"] == pytest.approx(np.exp(np.log(added.ppv_mm_s / median).mean()))
    assert found["coverage"] == pytest.approx(np.mean(added.ppv_mm_s <= upper))
    assert (found["verdict"], found["blasts"]) == ("drifted", 30)
    assert "too little" in found["statement"]
    assert codes(found) == ["own_readings_left_out"]


def test_a_check_says_when_it_cannot_judge(client, database):
    site = Site(client, database)
    model_id = site.add("anchored")
    bare = Site(client, database, "bare", later(3, blasts=2)).dataset["id"]

    own = check(site, model_id, site.dataset["id"])
    assert (codes(own), own["metrics"]["readings"]) == (["seen_in_training"], len(QUARRY))
    assert check(site, site.law_id, bare)["verdict"] == "too_few_blasts"
    assert codes(check(site, model_id, bare)) == ["missing_input"]
    assert codes(check(site, site.add("paper"), bare)) == ["missing_input"]


def test_four_loud_blasts_are_enough_to_show_drift(client, database):
    site = Site(client, database, readings=later(1, 60))
    loud = Site(client, database, "loud", later(2, blasts=4, k=3.6 * 800)).dataset["id"]
    assert check(site, site.law_id, loud)["verdict"] == "drifted"
