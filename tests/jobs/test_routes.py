from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from service.app import create_app
from service.core.training.algorithms import ALGORITHMS
from tests.support.sites import QUICK, SMALL_NETWORK, look, simulated_records, submit, upload


def test_a_job_is_queued_then_makes_the_sites_model(client, run_jobs):
    reply = client.post("/jobs", json={"dataset_id": upload(client), **QUICK})
    queued = reply.json()
    assert reply.status_code == 202
    assert reply.headers["location"] == f"/jobs/{queued['id']}"
    assert [queued[name] for name in ("status", "progress", "model_id")] == ["queued", 0, None]
    assert look(client, queued["id"], wait=0.05)["status"] == "queued"

    run_jobs()
    job = look(client, queued["id"], wait=100)
    assert (job["status"], job["progress"], job["attempts"]) == ("succeeded", 1, 1)
    blast = {"site": "quarry", "distance_m": 300, "charge_kg": 100}
    assert client.post("/predict", json=blast).json()["model_id"] == job["model_id"]
    assert client.post(f"/jobs/{job['id']}/cancel").json()["code"] == "job_ended"


def test_a_job_says_why_its_model_is_not_served(client, run_jobs):
    job_id = submit(client, upload(client), SMALL_NETWORK, recipe="paper", choose="always")
    run_jobs()
    assert look(client, job_id)["warnings"]
    assert client.get("/sites/quarry/history").json()["items"] == []


def test_what_cannot_be_trained_is_refused_at_submission(client):
    dataset_id = upload(client)
    huge = {"population": 2000, "hidden": 256, "iterations": 100_000}
    cases = [
        ({"algorithm": "forest"}, "`algorithm`"),
        ({"algorithm": "pso-ann", "options": {"population": 0}}, "options.population"),
        ({"algorithm": "pso-ann", "options": {"colour": 1}}, "options.colour"),
        ({"algorithm": "pso-ann", "recipe": "paper", "options": huge}, "Lower"),
        ({"features": ["gsi"]}, "gsi"),
        ({"seed": True}, "seed"),
        ({"seed": 10**30}, "seed"),
        ({"validation": {"folds": 1}}, "validation.folds"),
        ({"validation": {"dataset_id": dataset_id}}, "validation.dataset_id"),
        ({"kind": "compare"}, "candidates"),
        ({"kind": "compare", "candidates": [{"algorithm": "forest"}]}, "algorithm"),
        ({"candidates": [{"algorithm": "forest"}]}, "algorithm"),
        ({"kind": "other"}, "kind"),
        ({"colour": "red"}, "colour"),
    ]
    for fields, cause in cases:
        reply = client.post("/jobs", json={"dataset_id": dataset_id, **fields})
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert client.post("/jobs", json={"dataset_id": "none"}).status_code == 404
    assert client.get("/jobs").json()["items"] == []


def test_an_independent_dataset_is_scored_and_changes_nothing(client, run_jobs):
    dataset_id, later_id = upload(client), upload(client, seed=1)
    jobs = [
        submit(client, dataset_id, SMALL_NETWORK, validation={"dataset_id": independent_id})
        for independent_id in (None, later_id)
    ]
    run_jobs()
    plain, scored = (client.get(f"/models/{look(client, job)['model_id']}").json() for job in jobs)
    assert plain["independent"] is None
    assert scored["independent"]["readings"] == len(simulated_records(1))
    assert scored["test"] == plain["test"]


def test_fifty_concurrent_requests_with_one_key_make_one_job(client):
    body = {"dataset_id": upload(client), **QUICK}

    def post(request):
        return client.post("/jobs", json=request, headers={"Idempotency-Key": "monday"})

    with ThreadPoolExecutor(50) as threads:
        replies = list(threads.map(post, [body] * 50))
    (job,) = client.get("/jobs").json()["items"]
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(202, job["id"])}
    assert post({**body, "seed": 2}).json()["code"] == "idempotency_key_reused"
    assert post({"dataset_id": upload(client, "other"), **QUICK}).json()["id"] != job["id"]


def test_a_full_queue_answers_429_to_its_own_site_until_there_is_room(settings, database):
    app = create_app(settings.model_copy(update={"max_queued_jobs": 2}))
    with TestClient(app, base_url="http://localhost") as client:
        dataset_id = upload(client)
        first, _ = submit(client, dataset_id), submit(client, dataset_id)
        reply = client.post("/jobs", json={"dataset_id": dataset_id})
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "10")
        submit(client, upload(client, "neighbour"))
        client.post(f"/jobs/{first}/cancel")
        submit(client, dataset_id)


def test_jobs_are_listed_newest_first_by_page_and_filter(client):
    dataset_id = upload(client)
    ids = [submit(client, dataset_id) for _ in range(3)] + [submit(client, upload(client, "pit"))]
    client.post(f"/jobs/{ids[1]}/cancel")

    def listed(**query):
        page = client.get("/jobs", params=query).json()
        return [job["id"] for job in page["items"]], page["next_cursor"]

    first, cursor = listed(limit=2)
    assert first == [ids[3], ids[2]]
    assert listed(limit=2, cursor=cursor) == ([ids[1], ids[0]], None)
    assert listed(site="pit")[0] == [ids[3]]
    assert listed(status="cancelled")[0] == [ids[1]]
    assert client.get("/jobs", params={"cursor": "nonsense"}).json()["code"] == "invalid_cursor"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_every_algorithms_options_are_listed_and_in_openapi(client):
    listed = {entry["name"]: entry for entry in client.get("/algorithms").json()["items"]}
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    offered = schemas["TrainingRequest"]["properties"]["options"]["anyOf"]
    documented = [set(schemas[one["$ref"].rpartition("/")[2]]["properties"]) for one in offered]
    assert list(listed) == list(ALGORITHMS)
    for name, algorithm in ALGORITHMS.items():
        options = set(algorithm.options.model_fields)
        assert set(listed[name]["options"]) == options
        assert options in documented
        assert all(set(defaults) == options for defaults in listed[name]["defaults"].values())
