"""Walks the console's routes, so that a new one is covered without being listed here."""

import re
from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts

from service.keys import visits
from tests.support.site_log import HISTORY, LoggedSite, record
from tests.support.visitor import make_key

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
OF_THE_VISIT = {"/console/sign-in", "/console/sign-out", "/console/units"}


@pytest.fixture
def ids(client):
    site = LoggedSite(client)
    site.add(HISTORY[:12])
    hole = {"x_m": 0, "y_m": 0, "charge_kg": 50, "time_ms": 0}
    site.request("PUT", "/blasts/B1", json={"holes": [hole]})
    site.request("PUT", "/receptors/school", json={"x_m": 300, "y_m": 0, "limit_mm_s": 5})
    return {"site": "pit", "job_id": site.ask("/jobs")["id"], "reading_id": 1, "question": "ppv"}


def paths(client, method, ids):
    routes = iter_route_contexts(client.app.routes)
    listed = [route.path_format for route in routes if method in (route.methods or ())]
    return [path.format(**ids) for path in listed if path.startswith("/console")]


def sign_in(client, database, *key, **fields):
    """The token that the visit's forms carry."""
    secret = make_key(database, *key)[1]
    client.get("/sites", headers={"Authorization": f"Bearer {secret}"}).raise_for_status()
    page = client.post("/console/sign-in", data={"key": secret, **fields})
    found = re.search(r'name="token" value="(\w+)"', page.text)
    return found and found[1]


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
    ],
)
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_no_form_is_taken_from_another_page(client, database, ids, headers):
    for token in ("", sign_in(client, database, "admin")):
        for path in paths(client, "POST", ids):
            assert client.post(path, data={"token": token}, headers=headers).status_code == 403


def test_a_visits_forms_need_its_own_token(client, database, ids):
    earlier, token = sign_in(client, database, "admin"), sign_in(client, database, "admin")
    for path in set(paths(client, "POST", ids)) - {"/console/sign-in"}:
        for wrong in ("", earlier, "é"):
            assert client.post(path, data={"token": wrong}).status_code == 403, path
    assert client.post("/console/sites/pit/unpin", data={"token": token}).status_code == 200


def test_the_cookie_changes_nothing_through_the_api(client, database, ids):
    sign_in(client, database, "admin")
    assert client.get("/sites/pit").status_code == 200
    assert client.delete("/sites/pit").status_code == 401
    assert client.post("/sites/pit/rollback").status_code == 401


def test_a_key_that_only_predicts_changes_nothing_and_sees_no_readings(client, database, ids):
    token = sign_in(client, database, "predict")
    for path in set(paths(client, "POST", ids)) - OF_THE_VISIT:
        assert client.post(path, data={"token": token}).status_code == 403, path
    for path in paths(client, "GET", ids):
        is_private = re.search("readings|jobs|reports|upload", path)
        query = {"blast_id": "B1"} if path.endswith("assessment") else {}
        assert client.get(path, params=query).status_code == (403 if is_private else 200), path


def test_every_page_opens(client, ids):
    LoggedSite(client).add(HISTORY[12:18])
    for path in paths(client, "GET", ids):
        query = {"blast_id": "B1"} if path.endswith("assessment") else {}
        assert client.get(path, params=query).status_code == 200, path


def test_another_sites_key_finds_nothing(client, database, ids):
    token = sign_in(client, database, "admin", "other")
    for method, form in (("GET", None), ("POST", {"token": token})):
        for path in paths(client, method, ids):
            if re.search("/sites/|/jobs/", path):
                assert client.request(method, path, data=form).status_code == 404, path


def test_a_visit_ends_by_itself(client, database, monkeypatch):
    sign_in(client, database, "admin")
    later = visits.utc_now() + visits.VISIT_LENGTH + timedelta(seconds=1)
    monkeypatch.setattr(visits, "utc_now", lambda: later)
    assert client.get("/console").status_code == 401


@pytest.mark.parametrize(
    "wanted", ["//elsewhere.invalid", "http://elsewhere.invalid", "/\\a", "/\t/a"]
)
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_sign_in_leads_only_to_this_service(client, database, wanted):
    form = {"key": make_key(database, "admin")[1], "next": wanted}
    reply = client.post("/console/sign-in", data=form, follow_redirects=False)
    assert re.fullmatch(r"/[\w%][\w%/]*", reply.headers["location"])


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_browser_gets_a_page_where_a_program_gets_a_problem(client):
    page = client.get("/models/<b>/report", headers=BROWSER)
    assert (page.status_code, page.headers["content-type"]) == (404, "text/html; charset=utf-8")
    assert "There is no model &#39;&lt;b&gt;&#39;." in page.text
    program = client.get("/models/none/report", headers={"Accept": "text/html"})
    assert program.json()["code"] == "model_not_found"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("value", ["", "x", "-1", "nan", "1e999", "\x00"])
def test_nonsense_in_any_field_is_refused_and_breaks_nothing(client, ids, value):
    for path in paths(client, "GET", ids):
        page = client.get(path).text
        for form in re.findall(r"<form(.*?)</form>", page, re.DOTALL):
            action = re.search(r'action="([^"#]+)', form)[1]
            fields = dict.fromkeys(re.findall(r' name="([^"]+)"', form), value)
            sent = {"data": fields} if 'method="post"' in form else {"params": fields}
            reply = client.request("POST" if "data" in sent else "GET", action, **sent)
            assert reply.status_code < 500, (action, fields)


def test_a_decision_for_all_covers_no_reading_that_was_held_since(client):
    site = LoggedSite(client)
    site.add(HISTORY)
    site.add([record("B1", ppv_mm_s=0.002), record("B2", distance_m=310, ppv_mm_s=0.003)])
    for seen, left in ((1, 2), (2, 0)):
        client.post("/console/sites/pit/readings/held", data={"all": seen, "decision": "use"})
        assert site.shown()["held"] == left
