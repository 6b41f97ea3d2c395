"""Predictions from real API processes, while things change and fail around them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from service.db.registry import ModelRow
from tests.support.servers import eventually
from tests.support.sites import finish, submit, upload

pytestmark = pytest.mark.slow

BLAST = {"distance_m": 300, "charge_kg": 100}


def predict(client, **source):
    reply = client.post("/predict", json={**BLAST, **(source or {"site": "quarry"})})
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_under_load_every_process_follows_a_switch_and_each_reply_fits_its_model(deployment):
    one, other = deployment.serve("--worker").client, deployment.serve("--no-worker").client
    dataset_id = upload(one)
    jobs = [submit(one, dataset_id, algorithm=name) for name in ("general", "ghosh-daemen")]
    models = [finish(one, job_id)["model_id"] for job_id in jobs]
    assert one.put("/sites/quarry/model", json={"model_id": models[0]}).is_success
    expected = {(model, predict(one, model_id=model)["ppv_mm_s"]) for model in models}
    assert len({ppv for _, ppv in expected}) == 2
    eventually(lambda: predict(other)["model_id"] == models[0])
    done = threading.Event()

    def load(client):
        seen = set()
        while not done.is_set():
            answer = predict(client)
            seen.add((answer["model_id"], answer["ppv_mm_s"]))
        return seen

    with ThreadPoolExecutor(4) as threads:
        loads = [threads.submit(load, client) for client in (one, other) * 2]
        try:
            for model in models[::-1] * 3:
                assert one.put("/sites/quarry/model", json={"model_id": model}).is_success
                eventually(lambda chosen=model: predict(other)["model_id"] == chosen)
        finally:
            done.set()
    assert [load.result() for load in loads] == [expected] * 4

    with deployment.database.write() as session:
        session.execute(sa.update(ModelRow).filter_by(id=models[1]).values(fitted='{"parts": ['))
    one.put("/sites/quarry/model", json={"model_id": models[1]})
    answer = eventually(lambda: (found := predict(other))["source"] == "site_usbm" and found)
    assert any("damaged" in warning["code"] for warning in answer["warnings"])


@pytest.mark.servers
@pytest.mark.parametrize("deployment", ["servers"], indirect=True)
def test_predictions_and_keys_outlive_the_worker_the_broker_and_the_database(deployment, servers):
    secret = deployment.run("keys", "create", "design", "--scope", "admin").stdout.strip()
    worker, client = deployment.start("worker"), deployment.serve().client
    client.headers["Authorization"] = f"Bearer {secret}"
    finish(client, submit(client, upload(client)))
    assert client.get("/health/ready").json()["status"] == "ready"
    before = predict(client)

    worker.kill()
    eventually(lambda: client.get("/health/ready").json()["workers"] == 0)
    for server in servers:
        server.stop()
    try:
        assert client.get("/health/ready").status_code == 503
        assert "ppvcast_database_up 0" in client.get("/metrics").text
        # An unknown key makes the service try, and fail, to read the keys again.
        assert client.get("/sites", headers={"Authorization": "Bearer x"}).status_code == 503
        assert predict(client) == before
        assert client.post("/predict", json={**BLAST, "site": "unloaded"}).status_code == 503
    finally:
        for server in servers:
            server.start()
    assert client.get("/sites/quarry").is_success

    log = deployment.log.read_text()
    assert secret not in log
    assert all(json.loads(line) for line in log.splitlines() if str(client.base_url) not in line)
