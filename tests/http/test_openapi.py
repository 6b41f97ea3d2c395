import re

import pytest

from service.datasets.demo import store_demo
from tests.support.walk import aim, examples, furnish, operations

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_the_docs_page_loads_nothing_from_elsewhere(client):
    addresses = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', client.get("/docs").text)
    assert len(addresses) >= 2
    assert all(
        address.startswith("docs/") and client.get(address).is_success for address in addresses
    )


def test_operations_are_named_and_described_and_their_errors_are_problems(client):
    listed = [operation for *_, operation in operations(client.get("/openapi.json").json())]
    assert len({operation["operationId"] for operation in listed}) == len(listed)
    for operation in listed:
        assert operation.get("description"), operation["operationId"]
        errors = [reply for status, reply in operation["responses"].items() if status >= "400"]
        assert all(list(reply["content"]) == ["application/problem+json"] for reply in errors)


@pytest.mark.slow
def test_every_example_runs_against_the_demo_site(client, database, run_jobs):
    ids = furnish(client, run_jobs, "demo", store_demo(database).id)
    document = client.get("/openapi.json").json()
    for method, path, operation in operations(document):
        for example in filter(None, examples(document, operation)):
            reply = client.request(method, path.format(**ids), json=aim(example, ids))
            assert reply.is_success, (operation["operationId"], reply.text)


def test_no_two_schemas_share_a_name(client):
    """FastAPI would tell them apart by their modules, and generators then drop one."""
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert [name for name in schemas if "__" in name] == []
