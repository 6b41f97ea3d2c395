import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.http.dependencies import refuse_unknown_parameters
from service.logs import JsonFormatter
from tests.support.sites import submit, upload

JSON = {"Content-Type": "application/json"}
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def problem(reply):
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    assert reply.json()["status"] == reply.status_code
    return reply.status_code, reply.json()["detail"]


def test_bad_bodies_get_a_problem_that_names_the_cause(client):
    dataset_id = json.dumps(upload(client))
    cases = [
        ('{"dataset_id": ', 422, "Invalid JSON at character 15"),
        ("[]", 422, "body"),
        ('{"dataset_id": "a\\u0000"}', 422, "NUL"),
        ('{"dataset_id": "\\ud800"}', 422, "dataset_id"),
        ('{"dataset_id": ID, "\\ud800": 1}', 422, "body"),
        ('{"dataset_id": ID, "validation": {"test_fraction": NaN}}', 422, "test_fraction"),
        ('{"dataset_id": ID, "options": {"weight_decay": Infinity}}', 422, "weight_decay"),
        ('{"dataset_id": ID, "options": {"activation": "\\ud800"}}', 422, "activation"),
        ('{"dataset_id": ID, "seed": ' + "9" * 5000 + "}", 400, "body"),
        ("[" * 9000, 413, "levels of nesting"),
        (b"\xff\xfe\xfd", 400, "body"),
    ]
    for body, expected, cause in cases:
        content = body.replace("ID", dataset_id) if isinstance(body, str) else body
        status, detail = problem(client.post("/jobs", content=content, headers=JSON))
        assert (status, cause in detail) == (expected, True), (body[:60], detail)
    assert "Content-Type" in problem(client.post("/jobs", data={"dataset_id": "a"}))[1]
    assert problem(client.get("/jobs/a%00"))[0] == problem(client.get("/jobs?site=%00"))[0] == 422


@pytest.mark.parametrize("depth", [500, 3900])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/jobs", "DEEP"),
        ("/jobs", '{"dataset_id": ID, "options": {"hidden": DEEP}}'),
        ("/predict", '{"distance_m": 300, "charge_kg": 50, "features": {"gsi": DEEP}}'),
        ("/datasets", '{"site": "pit", "records": DEEP}'),
    ],
)
def test_deep_nesting_in_a_body_too_short_to_be_measured_is_refused(client, path, body, depth):
    content = body.replace("ID", json.dumps(upload(client)))
    content = content.replace("DEEP", "[" * depth + "]" * depth)
    # Whether the parser or the validation gives up first depends on the version of Python.
    assert problem(client.post(path, content=content, headers=JSON))[0] in (400, 422)
    assert problem(client.get("/jobs/a?wait=nan"))[0] == 422
    assert problem(client.get("/nowhere"))[0] == 404


@on_sqlite
def test_a_method_that_a_path_lacks_is_answered_with_all_that_it_has(client):
    reply = client.delete("/jobs")
    assert problem(reply)[0] == 405
    assert {"GET", "POST"} <= set(reply.headers["allow"].split(", "))
    assert client.put("/sites/pit/blasts/B/7/report", json={}).headers["allow"] == "GET"
    assert client.get("/sites/pit/blasts/B7/readings/school").headers["allow"] == "DELETE, PUT"
    assert client.put("/sites/pit/readings/confirm", json={}).headers["allow"] == "POST"


@on_sqlite
def test_a_mistyped_query_parameter_is_refused_with_the_right_ones(client):
    status, detail = problem(client.get("/jobs?staus=failed&limit=5"))
    assert (status, detail.partition(":")[0], "status" in detail) == (422, "staus", True)
    blast = {"distance_m": 300, "charge_kg": 100}
    assert problem(client.post("/predict?site=quarry", json=blast))[0] == 422
    assert client.get("/jobs?status=failed&limit=5").is_success
    assert client.get("/health/live?probe=1").is_success


@on_sqlite
def test_a_failure_is_logged_under_the_request_id_that_the_caller_gets(client, caplog):
    caplog.set_level(logging.INFO, "service")
    caplog.handler.setFormatter(JsonFormatter())
    client.app.add_api_route("/broken", lambda: 1 / 0)
    status, detail = problem(client.get("/broken", headers={"X-Request-ID": "shot-41"}))
    assert (status, "shot-41" in detail) == (500, True)
    failure, answer = map(json.loads, caplog.text.splitlines())
    assert "ZeroDivisionError" in failure["exception"]
    assert (failure["request_id"], answer["request_id"], answer["status"]) == (
        *["shot-41"] * 2,
        500,
    )
    assert " " not in client.get("/sites", headers={"X-Request-ID": "a b"}).headers["x-request-id"]


def test_metrics_and_readiness_tell_of_requests_and_the_queue(client):
    def scrape():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = scrape()
    submit(client, upload(client))
    client.post("/predict", json={"distance_m": 300, "charge_kg": 100})
    after = scrape()
    timed = ("ppvcast_request_seconds_count", "predict", "200")
    assert after[timed] == before.get(timed, 0) + 1
    assert after["ppvcast_jobs", "queued"] == 1
    assert after["ppvcast_queue_age_seconds",] > before["ppvcast_queue_age_seconds",] == 0
    assert client.get("/health/ready").json() == {
        "status": "degraded",
        "broker": True,
        "workers": 0,
    }


@on_sqlite
@pytest.mark.parametrize("sent_as", ["application/json", "Application/JSON; charset=utf-8"])
def test_a_prediction_skips_the_router_however_its_json_is_labelled(client, sent_as):
    client.app.dependency_overrides[refuse_unknown_parameters] = lambda: 1 / 0
    assert client.get("/sites").status_code == 500
    blast = '{"distance_m": 300, "charge_kg": 100}'
    assert client.post("/predict", content=blast, headers={"Content-Type": sent_as}).is_success
