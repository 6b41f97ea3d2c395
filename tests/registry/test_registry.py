from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa

from service.core.base import Notice
from service.core.models.fitted import FittedModel
from service.registry.operations import load_held_out
from tests.support.quarry import QUARRY, Site, as_records, codes, trained


@pytest.fixture
def site(client, database):
    return Site(client, database)


def chosen(site):
    return site.client.get(f"/sites/{site.name}").json()["model_id"]


def test_a_model_shows_its_lineage_inputs_and_scores(site, client):
    model_id = site.add("anchored", "if_none")

    shown = client.get(f"/models/{model_id}").json()

    assert (shown["site"], shown["version"], shown["chosen"]) == ("quarry", 2, True)
    assert shown["dataset_id"] == site.dataset["id"]
    assert shown["libraries"]["numpy"] == np.__version__
    assert shown["settings"]["algorithm"] == "elm"
    assert sorted(shown["features"]) == ["burden_m", "gsi"]
    assert shown["ranges"]["charge_kg"]["high"] == QUARRY.inputs.charge_kg.max()
    ratio = shown["test"]["rmse_ln"] / shown["usbm_test"]["rmse_ln"]
    assert shown["error_ratio"] == pytest.approx(ratio, abs=1e-5)


def test_what_is_stored_comes_back_whole(site, client, database):
    model_id, original = site.add("anchored"), trained("anchored")

    model = FittedModel.model_validate_json(client.get(f"/models/{model_id}/download").content)
    with database.read() as session:
        held_out = load_held_out(session, model_id)

    expected = original.model.forecast(QUARRY.inputs).upper()
    np.testing.assert_array_equal(model.forecast(QUARRY.inputs).upper(), expected)
    np.testing.assert_array_equal(held_out.median, original.held_out.median)


def test_lists_page_filter_and_leave_the_large_columns_unread(site, client, database):
    ids = [site.law_id, site.add("usbm"), site.add("anchored")]
    Site(client, database, "other")
    statements = []
    engine = client.app.state.database.engine
    sa.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    first = client.get("/models", params={"site": "quarry", "limit": 2}).json()
    rest = client.get("/models", params={"site": "quarry", "cursor": first["next_cursor"]}).json()

    assert [model["id"] for model in first["items"] + rest["items"]] == ids[::-1]
    assert [each["name"] for each in client.get("/sites").json()["items"]] == ["other", "quarry"]
    read = " ".join(statements)
    assert "models.version" in read
    assert not any(f"models.{name}" in read for name in ("report", "fitted", "held_out"))


def test_models_stored_at_once_get_distinct_versions_and_one_is_chosen(site, client):
    trained("anchored")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: site.add("anchored", "if_none"), range(8)))

    versions = [model["version"] for model in client.get("/models").json()["items"]]
    assert sorted(versions) == list(range(1, 10))
    assert len(client.get("/sites/quarry/history").json()["items"]) == 1


def test_policies(site):
    site.add("anchored", "never")
    assert chosen(site) is None
    first = site.add("anchored", "if_none")
    site.add("anchored", "if_none")
    assert (chosen(site), [notice.code for notice in site.notices]) == (first, ["site_has_model"])
    last = site.add("anchored", "always")
    assert (chosen(site), site.notices) == (last, [])


def test_an_objection_stops_a_job_but_only_warns_a_person(site):
    good = trained("anchored")
    objection = Notice(code="worse_than_usbm", message="It is worse.")
    report = good.report.model_copy(update={"objections": [objection]})

    worse = site.add(good.model_copy(update={"report": report}), "always")
    assert (chosen(site), site.notices[0].code) == (None, "worse_than_usbm")
    site.add("paper", "always")
    assert chosen(site) is None
    assert "paper_recipe" in [notice.code for notice in site.notices]

    assert codes(site.choose(worse)) == ["worse_than_usbm"]
    assert codes(site.predict()) == ["worse_than_usbm"]


def test_each_rollback_goes_one_choice_further_back(site, client):
    first, second, third = (site.serve("usbm") for _ in range(3))

    def roll_back():
        return client.post("/sites/quarry/rollback").json()

    assert roll_back()["model_id"] == second
    site.choose(third)
    assert [roll_back()["model_id"] for _ in range(3)] == [second, first, None]
    assert roll_back()["code"] == "nothing_to_roll_back"

    history = client.get("/sites/quarry/history").json()["items"][::-1]
    served = [period["model_id"] for period in history]
    assert served == [first, second, third, second, third, second, first, None]
    ends = [period["ended_at"] for period in history]
    assert ends == [*(period["started_at"] for period in history[1:]), None]


def test_a_site_serves_only_its_own_models(site, client, database):
    other = Site(client, database, "other")
    replies = [
        client.put(f"/sites/{name}/model", json={"model_id": model_id})
        for name, model_id in [("quarry", other.law_id), ("quarry", "x"), ("x", site.law_id)]
    ]
    assert [reply.status_code for reply in replies] == [409, 404, 404]
    assert chosen(site) is None


def test_the_fallback_is_the_law_of_the_log_and_a_pinned_model_says_that_it_is_behind(site, client):
    site.serve("anchored")
    client.post("/datasets", json={"site": "quarry", "records": as_records(QUARRY, "later")[:9]})

    shown = client.get("/sites/quarry").json()
    law = client.get(f"/models/{shown['fallback_model_id']}").json()
    assert (law["readings"], codes(shown)) == (len(QUARRY) + 9, ["newer_dataset"])
    site.choose(None)
    assert site.predict()["model_id"] == law["id"]


def test_a_dataset_stays_once_a_model_of_it_has_served(site, client):
    site.choose(site.law_id)
    site.choose(None)
    assert client.delete(f"/datasets/{site.dataset['id']}").status_code == 409
