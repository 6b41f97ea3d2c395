"""The service behind a real nginx, and called by pages of other origins."""

import re

import pytest
from fastapi.testclient import TestClient

from service.app import create_app
from service.keys.operations import create_key
from service.settings import Settings
from tests.support.deployment import Deployment
from tests.support.proxy import nginx
from tests.support.servers import free_port
from tests.support.sites import simulated_records

BLAST = {"distance_m": 300, "charge_kg": 100}
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.mark.servers
def test_a_keyless_service_is_not_opened_by_a_proxy_on_its_own_host(tmp_path):
    with Deployment(tmp_path) as deployment:
        api = deployment.serve("--no-worker")
        with nginx(tmp_path, free_port(), "", api) as client:
            assert client.get("/sites").json()["code"] == "forwarded_without_key"
            assert client.get("/health/live/").url.scheme == "https"
        assert api.client.get("/sites").is_success
        assert api.client.get("/sites/?limit=1").headers["location"] == "/sites?limit=1"
        doubled = api.client.get(f"http://127.0.0.1:{api.port}//elsewhere/")
        assert doubled.headers["location"] == "/elsewhere"


@pytest.mark.servers
def test_under_a_prefix_the_docs_redirects_and_locations_lead_somewhere(tmp_path):
    port = free_port()
    with Deployment(tmp_path, public_url=f"https://127.0.0.1:{port}/mine/ppv") as deployment:
        api = deployment.serve("--no-worker")
        assert api.client.get("/sites").status_code == 401
        secret = deployment.run("keys", "create", "all", "--scope", "admin").stdout.strip()
        with nginx(tmp_path, port, "/mine/ppv", api) as client:
            linked = re.findall(r'"(docs/[^"]+|openapi.json)"', client.get("/mine/ppv/docs/").text)
            assert len(linked) >= 3
            assert all(client.get(f"/mine/ppv/{link}").is_success for link in linked)
            assert client.get("/mine/ppv/").url.path == "/mine/ppv/console"
            assert client.get("/mine/ppv/openapi.json").json()["servers"] == [{"url": "/mine/ppv"}]
            assert client.post("/mine/ppv/predict", json=BLAST).status_code == 401

            client.headers["Authorization"] = f"Bearer {secret}"
            upload = {"site": "quarry", "records": simulated_records(blasts=4)}
            dataset = client.get(client.post("/mine/ppv/datasets", json=upload).headers["location"])
            job = client.post("/mine/ppv/jobs", json={"dataset_id": dataset.json()["id"]})
            assert client.get(job.headers["location"]).json()["status"] == "queued"
            assert client.post("/mine/ppv/predict", json=BLAST).is_success


@on_sqlite
def test_only_the_listed_origins_may_call_from_a_page(settings, database):
    listed, other = {"Origin": "https://planning.example"}, {"Origin": "https://other.example"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    settings = settings.model_copy(update={"cors_origins": f"http://a.example, {listed['Origin']}"})
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        assert client.post("/predict", json=BLAST, headers=listed).is_success
        assert client.post("/predict", json=BLAST, headers=other).status_code == 403
        with database.write() as session:
            create_key(session, "planning", "predict")
        refused = client.get("/sites", headers=listed | {"Authorization": "Bearer wrong"})
        assert refused.status_code == 401
        for reply in (refused, client.options("/predict", headers=listed | asking)):
            assert reply.headers["access-control-allow-origin"] == listed["Origin"]
        assert client.options("/predict", headers=other | asking).status_code == 400


@pytest.mark.parametrize(
    "setting", [{"public_url": "mine.example/ppv"}, {"cors_origins": "https://mine.example/"}]
)
def test_an_address_that_could_never_match_is_refused_at_the_start(setting):
    with pytest.raises(ValueError, match="https://mine"):
        Settings(**setting)
