"""Walks the OpenAPI document, so a new route is covered without being listed here."""

from dataclasses import replace

import pytest

from service.datasets.demo import store_demo
from service.keys.access import SCOPES
from service.keys.operations import create_key
from tests.support.sites import QUICK, upload
from tests.support.walk import calls, furnish

pytestmark = pytest.mark.slow
NOT_SECRET = ("name", "blast_id", "station", "reading_id")


@pytest.fixture
def ids(client, database, run_jobs):
    return furnish(client, run_jobs, "demo", store_demo(database).id)


@pytest.fixture
def document(client):
    return client.get("/openapi.json").json()


def key(database, scope, *sites):
    with database.write() as session:
        return create_key(session, "test", scope, sites)[1]


def test_each_route_wants_the_scope_that_it_documents(client, database, document, ids):
    keys = {scope: key(database, scope) for scope in SCOPES}
    assert client.get("/sites", headers={"Authorization": f"Bearer {keys['admin']}"}).is_success
    walk = calls(document, ids)
    assert {call.name for call in walk if not call.scope} == {"get_liveness", "get_readiness"}
    reads_only = [call for call in walk if call.scope == "predict"]
    assert not any(call.method != "GET" and call.url.startswith("/sites") for call in reads_only)
    for call in (call for call in walk if call.scope):
        assert call.send(client).status_code == 401, call.name
        for scope in SCOPES[: SCOPES.index(call.scope)]:
            assert call.send(client, keys[scope]).status_code == 403, (call.name, scope)
        reply = call.send(client, keys[call.scope])
        assert reply.is_success or reply.status_code == 409, (call.name, reply.text)
        reply = call.send(client, keys["admin"])
        assert reply.status_code not in {401, 403}, call.name


def test_to_another_sites_key_a_site_looks_as_if_it_did_not_exist(
    client, database, document, ids, run_jobs
):
    own = furnish(client, run_jobs, "own", upload(client, "own"))
    absent = {name: f"absent-{name}" for name in ids} | {name: ids[name] for name in NOT_SECRET}
    stranger = key(database, "admin", "own")
    secrets = [value for name, value in ids.items() if name not in NOT_SECRET]

    for real, imagined in zip(
        probes(document, ids, own), probes(document, absent, own), strict=True
    ):
        seen, expected = real.send(client, stranger), imagined.send(client, stranger)
        text = expected.text
        for name, value in absent.items():
            text = text.replace(value, ids[name])
        if real.scope:
            assert (seen.status_code, seen.text) == (expected.status_code, text), real
        if seen.is_success:
            assert real.method == "GET", real
            assert not any(secret in seen.text for secret in secrets), real
    assert (
        client.get("/metrics", headers={"Authorization": f"Bearer {stranger}"}).status_code == 403
    )


def probes(document, theirs, own):
    """Their ids in the path, in the query, and in the body of a request about one's own site."""
    found = calls(document, theirs)
    for call in list(found):
        if call.body and "site" in call.body and call.name != "create_dataset":
            unsited = {name: value for name, value in call.body.items() if name != "site"}
            found.append(replace(call, body={**unsited, "model_id": theirs["model_id"]}))
            found.append(
                replace(call, body={**unsited, "site": "own", "model_id": theirs["model_id"]})
            )
        if call.name in {"list_datasets", "list_jobs", "list_models"}:
            filters = {"site": "site", "dataset_id": "dataset_id", "parent_id": "job_id"}
            found += [replace(call, url=f"{call.url}?{f}={theirs[n]}") for f, n in filters.items()]
    mine = {call.name: call for call in calls(document, own)}
    foreign = {"dataset_id": theirs["dataset_id"]}
    bodies = {
        "choose_model": {"model_id": theirs["model_id"]},
        "check_model": foreign,
        "create_job": {"dataset_id": own["dataset_id"], "validation": foreign, **QUICK},
    }
    return found + [replace(mine[name], body=body) for name, body in bodies.items()]
