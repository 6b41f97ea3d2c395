"""A site that looks after itself: forecasts, the widened bound, retraining and pruning."""

import numpy as np
import pytest

from service.core.base import Notice
from service.jobs.leases import claim
from service.predictions.serving_models import load_site
from service.sites import pruning, scorecard, snapshots
from service.training import handlers
from tests.support.quarry import codes
from tests.support.site_log import HISTORY, SMALL_MODEL, record

LAW_JOB = {"algorithm": "usbm"}


def pin(site, model_id):
    return site.request("PUT", "/model", json={"model_id": model_id})


def test_a_forecast_is_the_answer_from_before_the_first_reading_of_its_blast(site, run_jobs):
    site.train(run_jobs, **LAW_JOB)
    site.add(site.blasts_at(3, 1, "earlier")[0])
    (blast,) = site.blasts_at(2.5, 1)
    answers = [site.predict(each["distance_m"], station=each["station"]) for each in blast]

    for each in blast:
        site.add([each])
        run_jobs()

    assert site.shown()["model_id"] != answers[0]["model_id"]
    for reading, answer in zip(site.readings(blast_id="new-0"), answers, strict=True):
        assert reading["forecast"] == pytest.approx(
            {name: answer[name] for name in reading["forecast"]}
        )


@pytest.mark.parametrize("pinned", [False, True])
def test_four_loud_blasts_cut_the_charge_at_once(site, run_jobs, pinned):
    model_id = site.train(run_jobs, **LAW_JOB)["model_id"]
    if pinned:
        pin(site, model_id)
    before, by_id = site.allowed(), site.allowed(model_id=model_id)

    for blast in site.blasts_at(3, 4):
        reply = site.add(blast)

    after, still = site.allowed(), site.allowed(model_id=model_id)
    assert after["charge_kg"] < 0.6 * before["charge_kg"]
    assert still["charge_kg"] == by_id["charge_kg"]
    assert all(
        "drifted" in codes(each) for each in (reply, after, still, site.predict(), site.shown())
    )
    run_jobs()
    assert site.allowed()["charge_kg"] < 0.6 * before["charge_kg"]


def test_retraining_on_loud_blasts_does_not_count_them_twice(site, run_jobs):
    first = site.train(run_jobs, **LAW_JOB)["model_id"]
    for blast in site.blasts_at(3, 4):
        site.add(blast)
    widened, asked = site.predict(), site.shown()["scorecard"]["widening"]

    run_jobs()

    retrained, card = site.predict(), site.shown()["scorecard"]
    assert retrained["ppv_mm_s"] > 1.05 * widened["ppv_mm_s"]
    assert retrained["upper_mm_s"] == pytest.approx(widened["upper_mm_s"], rel=0.03)
    assert card["widening"] + card["learned"] == pytest.approx(asked)
    assert "drifted" in codes(retrained)
    assert site.request("POST", "/rollback")["model_id"] == first
    assert site.predict()["upper_mm_s"] == widened["upper_mm_s"]


def test_the_widening_stays_whole_while_the_bound_is_still_being_broken(site, run_jobs):
    site.train(run_jobs, **LAW_JOB)
    site.add(site.blasts_at(4, 1)[0])
    asked, first = site.shown()["scorecard"], site.shown()["model_id"]
    run_jobs()
    assert site.shown()["model_id"] != first
    assert asked["widening"] > 0
    assert site.shown()["scorecard"] == asked


def test_the_fallback_gets_no_credit_for_what_the_model_has_learned(site, run_jobs, database):
    site.train(run_jobs, **LAW_JOB)
    for blast in site.blasts_at(3, 4):
        site.add(blast)
    asked = site.shown()["scorecard"]["widening"]
    run_jobs()
    with database.read() as session:
        serving = load_site(session, site.name)
    assert serving.model.widening < serving.fallback.widening == pytest.approx(asked)


def test_the_scorecard_matches_the_stored_forecasts_and_follows_a_withdrawal(site):
    loud = site.blasts_at(4, 2, "loud")
    for blast in site.blasts_at(1.2, 3) + loud:
        site.add(blast)
    scored = [each for each in site.readings() if each["forecast"]]
    under = [each["ppv_mm_s"] <= each["forecast"]["upper_mm_s"] for each in scored]
    ratios = [each["ppv_mm_s"] / each["forecast"]["ppv_mm_s"] for each in scored]

    card = site.shown()["scorecard"]

    assert (card["readings"], card["blasts"], card["drifted"]) == (15, 5, True)
    assert card["coverage"] == pytest.approx(np.mean(under))
    assert card["bias_ratio"] == pytest.approx(np.exp(np.mean(np.log(ratios))))
    for each in loud[0] + loud[1]:
        site.withdraw(each["blast_id"], each["station"])
    assert site.shown()["scorecard"]["widening"] == 0


def test_old_records_sent_late_do_not_undo_a_widening(site):
    def dated(blasts, month):
        return [
            each | {"date": f"{month}-{n + 1:02}"}
            for n, blast in enumerate(blasts)
            for each in blast
        ]

    calm = site.blasts_at(1, 25, "calm")
    site.add(dated(site.blasts_at(3, 4), "2024-06"))
    widening = site.shown()["scorecard"]["widening"]
    site.add(dated(calm, "2020-01"))
    assert site.shown()["scorecard"]["widening"] == widening > 0.5


def test_loud_blasts_under_reused_numbers_are_held_but_widen_the_bound(site):
    before = site.allowed()["charge_kg"]
    for number in range(4):
        old = HISTORY[3 * number : 3 * number + 3]
        place = {"distance_m": 300, "charge_kg": 120}
        loud = 4 * site.predict()["upper_mm_s"]
        assert site.add([each | place | {"ppv_mm_s": loud} for each in old])["held"] == 3

    assert "drifted" in codes(site.allowed())
    assert site.allowed()["charge_kg"] < 0.6 * before
    site.confirm(decision="withdraw")
    assert site.allowed()["charge_kg"] == before


def test_held_readings_do_not_push_loud_ones_off_the_scorecard(site, monkeypatch):
    monkeypatch.setattr(scorecard, "RECENT_READINGS", 12)
    loud, wrong = site.blasts_at(3, 4), site.blasts_at(1 / 25.4, 4, "wrong")
    for blast in loud + wrong:
        site.add(blast)
    assert "drifted" in codes(site.allowed())


def test_a_trained_site_retrains_once_with_the_same_settings(site, run_jobs):
    site.add(site.blasts_at(1, 1, "untrained")[0])
    assert site.jobs() == []
    first = site.train(run_jobs, algorithm="usbm", seed=7)

    for blast in site.blasts_at(1, 3):
        site.add(blast)

    (pending,) = site.jobs(status="queued")
    run_jobs()
    model = site.client.get(f"/models/{site.shown()['model_id']}").json()
    assert (model["job_id"], model["readings"]) == (pending["id"], len(HISTORY) + 12)
    assert (model["algorithm"], model["settings"]["seed"], model["automatic"]) == (
        "usbm",
        7,
        True,
    )
    assert site.request("POST", "/rollback")["model_id"] == first["model_id"]


def test_readings_that_arrive_during_a_retraining_start_another(site, run_jobs, database):
    site.train(run_jobs, **LAW_JOB)
    first, second = site.blasts_at(1, 2)
    site.add(first)
    lease = claim(database, lease_s=60)
    result = handlers.perform(database, lease.job_id, map, lambda fraction: None)
    site.add(second)
    assert site.jobs(status="queued") == []
    with database.write() as session:
        handlers.store_result(session, lease, result)
    law_id = site.shown()["fallback_model_id"]
    run_jobs()
    models = [
        site.client.get(f"/models/{each}").json() for each in (site.shown()["model_id"], law_id)
    ]
    assert [model["readings"] for model in models] == [len(HISTORY) + 6] * 2


def test_a_retraining_does_not_replace_a_model_that_was_asked_for_meanwhile(
    site, run_jobs, database
):
    site.train(run_jobs, **LAW_JOB)
    site.add(site.blasts_at(1, 1)[0])
    lease = claim(database, lease_s=60)
    result = handlers.perform(database, lease.job_id, map, lambda fraction: None)
    wanted = site.train(run_jobs, algorithm="usbm", seed=1)["model_id"]
    with database.write() as session:
        handlers.store_result(session, lease, result)
    assert (site.shown()["model_id"], site.jobs(status="queued")) == (wanted, [])


def test_the_current_law_serves_when_a_retrained_model_loses_to_it(site, run_jobs, monkeypatch):
    site.train(run_jobs, **LAW_JOB)
    train = handlers.train

    def losing(*arguments, **more):
        trained = train(*arguments, **more)
        objections = [Notice(code="worse_than_usbm", message="It is worse.")]
        return trained.model_copy(
            update={"report": trained.report.model_copy(update={"objections": objections})}
        )

    first, second = site.blasts_at(1, 2)
    with monkeypatch.context() as patched:
        patched.setattr(handlers, "train", losing)
        site.add(first)
        run_jobs()
    assert site.predict()["model_id"] == site.shown()["fallback_model_id"]
    assert site.request("GET", "/history")["items"][0]["action"] == "lost_to_law"
    site.add(second)
    run_jobs()
    assert site.predict()["source"] == "model"


def test_a_model_does_not_outlive_all_of_its_readings(empty, run_jobs):
    empty.add([record()])
    empty.train(run_jobs, algorithm="auto")
    assert empty.predict()["source"] == "model"
    empty.withdraw("B1", "station-1")
    assert empty.predict()["source"] == "generic_usbm"


def test_a_pinned_model_stays_until_it_is_unpinned(site, run_jobs):
    model_id = site.train(run_jobs, **LAW_JOB)["model_id"]
    pin(site, model_id)
    site.add(site.blasts_at(1, 1)[0])

    assert codes(site.train(run_jobs, **LAW_JOB))[0] == "site_pinned"
    assert (site.shown()["model_id"], site.jobs(kind="retrain")) == (model_id, [])
    site.request("DELETE", "/pin")
    run_jobs()
    assert site.shown()["model_id"] == site.jobs(kind="retrain")[0]["model_id"]


def test_a_pinned_model_that_fails_on_the_log_gets_a_bound_that_holds(site):
    before = site.allowed()["charge_kg"]
    quiet = [each | {"ppv_mm_s": each["ppv_mm_s"] / 3} for each in HISTORY]

    shown = pin(site, site.upload(quiet, add_to_log=False)["usbm"]["model_id"])

    assert "bound_fails_on_log" in codes(shown)
    assert site.allowed()["charge_kg"] < 1.15 * before


def test_only_the_latest_automatic_versions_are_kept(site, run_jobs, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_VERSIONS", 2)
    monkeypatch.setattr(pruning, "_KEPT_FORECASTERS", 1)
    asked_for = site.train(run_jobs, **LAW_JOB)["model_id"]
    sizes = []
    for blast in site.blasts_at(1, 10):
        site.add(blast)
        run_jobs()
        paths = ("/models", "/datasets?kind=snapshot", "/jobs")
        sizes.append([len(site.client.get(path).json()["items"]) for path in paths])

    assert sizes[-1] == sizes[-3]
    served = [site.request("POST", "/rollback")["model_id"] for _ in range(5)]
    assert served[-2:] == [asked_for, None]


def test_a_long_log_refits_its_law_only_after_enough_has_changed(site, monkeypatch, run_jobs):
    monkeypatch.setattr(snapshots, "ALWAYS_REFITTED", 100)
    laws = [site.shown()["fallback_model_id"]]
    for number in range(3):
        site.add([record(f"new-{number}")])
        laws.append(site.shown()["fallback_model_id"])
    assert laws[0] == laws[1] != laws[2] == laws[3]
    model_id = site.train(run_jobs, **SMALL_MODEL)["model_id"]
    assert site.client.get(f"/models/{model_id}").json()["readings"] == len(HISTORY) + 3


def test_a_test_dataset_must_not_share_readings_with_those_trained_on(empty, client):
    parent = empty.upload(HISTORY[:90])
    child = client.post(
        f"/datasets/{parent['id']}/records", json={"records": HISTORY[90:105]}
    ).json()
    apart = empty.upload(HISTORY[105:], add_to_log=False)

    def submit(on, test):
        return client.post(
            "/jobs", json={**on, **LAW_JOB, "validation": {"dataset_id": test["id"]}}
        )

    assert submit({"dataset_id": child["id"]}, parent).json()["code"] == "not_independent"
    assert submit({"site": "pit"}, parent).json()["code"] == "not_independent"
    assert submit({"site": "pit"}, apart).status_code == 202


def test_a_comparison_runs_on_the_log_and_an_idempotency_key_outlives_a_change(
    site, run_jobs, client
):
    body = {"kind": "compare", "site": "pit", "candidates": [{"algorithm": "general"}]}
    job = client.post("/jobs", json=body, headers={"Idempotency-Key": "a"}).json()
    site.add(site.blasts_at(1, 1)[0])
    run_jobs()
    assert (
        client.post("/jobs", json=body, headers={"Idempotency-Key": "a"}).json()["id"] == job["id"]
    )
    assert len(client.get(f"/jobs/{job['id']}/leaderboard").json()["entries"]) == 2
    assert client.get(f"/jobs/{job['id']}/report").is_success
