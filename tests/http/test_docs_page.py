"""Press Execute on every example of /docs, in Chromium."""

import json

import pytest

from service.datasets.demo import store_demo
from tests.support.deployment import Deployment
from tests.support.walk import aim, furnish, operations

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("settings", ["sqlite"], indirect=True)]

JSON, FORM = "application/json", "multipart/form-data"
# The job has ended, and the dataset has models.
TOO_LATE = {"cancel_job", "delete_dataset"}


@pytest.fixture
def ids(client, database, run_jobs):
    """The demo site as `ppvcast serve --demo` trains it, with one of everything."""
    dataset_id = store_demo(database).id
    client.post("/jobs", json={"site": "demo"}).raise_for_status()
    return furnish(client, run_jobs, "demo", dataset_id)


@pytest.fixture
def page(browser, ids, tmp_path):
    """Over the same store. With no worker, the jobs that the examples start only wait."""
    with Deployment(tmp_path) as deployment, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{deployment.serve('--no-worker').port}/docs")
        yield page


def unfold(page, name):
    block = page.locator(f".opblock[id$='-{name}']")
    block.locator(".opblock-summary-control").dispatch_event("click")
    # Execute shows a moment before Swagger UI has read the operation, and a click then is lost.
    block.locator(".responses-wrapper .response").first.wait_for()
    return block


def execute(page, block):
    with page.expect_response(lambda reply: reply.request.resource_type == "fetch") as sent:
        block.locator(".execute").dispatch_event("click")
    return sent.value


def send_as(block, media_type):
    block.locator(".opblock-section-request-body select.content-type").select_option(media_type)


def type_in(field, text):
    field.fill(text)
    # Swagger UI takes in what was typed only after a pause.
    field.page.wait_for_timeout(450)


def run_examples(page, block, content, ids):
    if FORM in content:
        send_as(block, FORM)
        assert "Attach the file" in execute(page, block).json()["detail"]
        send_as(block, JSON)
    for example in content.get(JSON, {}).get("examples") or [None]:
        if example:
            block.locator(".examples-select select").first.select_option(example)
        if content:
            body = block.locator("textarea")
            if (aimed := aim(shown := json.loads(body.input_value()), ids)) != shown:
                type_in(body, json.dumps(aimed))
        yield execute(page, block)


def test_every_example_runs(page, client, ids):
    listed = list(operations(client.get("/openapi.json").json()))
    for _, _, operation in sorted(listed, key=lambda each: each[0] == "DELETE"):
        name = operation["operationId"]
        block = unfold(page, name)
        for box in block.locator("tr[data-param-in=path] input").all():
            if box.input_value().endswith("_ID"):
                type_in(box, ids[box.input_value().lower()])
        content = operation.get("requestBody", {}).get("content", {})
        for reply in run_examples(page, block, content, ids):
            assert reply.ok or (reply.status == 409 and name in TOO_LATE), (name, reply.text())
        if name in {"predict", "max_charge", "min_distance", "charge_table"}:
            assert reply.json()["source"] == "model", name
        if "text/html" in reply.headers.get("content-type", ""):
            assert block.frame_locator("iframe").locator("h1").inner_text() == "demo"
        block.locator(".opblock-summary-control").dispatch_event("click")


def test_an_upload_names_no_site_until_one_is_typed(page):
    block = unfold(page, "create_dataset")
    block.locator("input[type=file]").set_input_files("examples/simulated-log.csv")
    assert execute(page, block).json()["errors"][0]["field"] == "site"
    type_in(block.locator("tr[data-property-name=site] input"), "typed")
    assert execute(page, block).json()["site"] == "typed"


def test_a_placeholder_says_where_to_find_an_id(page):
    assert "GET /models lists them" in execute(page, unfold(page, "get_model")).json()["detail"]
