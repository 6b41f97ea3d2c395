"""A real worker, under `ppvcast serve` with no settings."""

import pytest

from tests.support.servers import eventually
from tests.support.sites import ENDLESS, SMALL_NETWORK, finish, look, submit, upload


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_seed_gives_the_same_model_in_a_pool_as_in_one_process(live, client, run_jobs):
    def predictions(api, seed, run):
        job_id = submit(api, upload(api, "repeats"), SMALL_NETWORK, recipe="paper", seed=seed)
        run()
        blast = {"model_id": finish(api, job_id)["model_id"], "distance_m": 300, "charge_kg": 100}
        answer = api.post("/predict", json=blast).json()
        return answer["ppv_mm_s"], answer["upper_mm_s"]

    pooled = predictions(live, 7, lambda: None)
    assert pooled == predictions(client, 7, run_jobs)
    assert pooled != predictions(client, 8, run_jobs)


def test_cancelling_running_jobs_frees_their_slots(live):
    dataset_id = upload(live, "cancels")
    running = [submit(live, dataset_id, ENDLESS) for _ in range(2)]
    eventually(lambda: all(look(live, job_id)["status"] == "running" for job_id in running))
    waiting = submit(live, dataset_id)
    for job_id in running:
        assert live.post(f"/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    finish(live, waiting)
    assert [look(live, job_id)["model_id"] for job_id in running] == [None, None]
    assert live.get("/health/ready").json() == {"status": "ready", "broker": True, "workers": 1}


def test_a_refusal_in_training_fails_the_job_with_its_reason(live):
    records = [{"distance_m": 300, "charge_kg": 100, "ppv_mm_s": 4.0}]
    dataset_id = live.post("/datasets", json={"site": "one-shot", "records": records}).json()["id"]
    job = look(live, submit(live, dataset_id), wait=100)
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert job["error"]["code"] != "internal_error"
