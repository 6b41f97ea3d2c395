import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from service.db.registry import ModelRow, SiteRow
from service.keys.access import Caller
from service.predictions import cache
from service.predictions.schemas import ModelSelector
from service.registry import changes
from tests.support.quarry import Site, codes


@pytest.fixture
def site(client, database):
    return Site(client, database)


def before_each_query(client, action):
    engine = client.app.state.database.engine
    sa.event.listen(engine, "before_cursor_execute", lambda *_: action())


def test_a_change_made_here_is_seen_at_once_even_under_load(site):
    models = [site.add("anchored"), site.add("usbm")]
    expected = {model_id: site.predict(model_id=model_id)["ppv_mm_s"] for model_id in models}
    site.choose(models[1])

    with ThreadPoolExecutor(3) as pool:
        others = pool.map(lambda _: site.predict(), range(150))
        for model_id in models * 8:
            site.choose(model_id)
            assert site.predict()["model_id"] == model_id

    assert all(reply["ppv_mm_s"] == expected[reply["model_id"]] for reply in others)


def test_a_change_made_elsewhere_is_noticed_unprompted(site, database):
    model_id = site.add("anchored")
    assert site.predict()["source"] == "site_usbm"
    with database.write() as session:
        session.execute(sa.update(SiteRow).values(model_id=model_id, revision=SiteRow.revision + 1))

    deadline = time.monotonic() + 30
    while site.predict()["model_id"] != model_id:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_site_that_was_missing_is_found_once_it_exists(client, database):
    body = {"site": "quarry", "distance_m": 300, "charge_kg": 120}
    assert client.post("/predict", json=body).status_code == 404
    assert Site(client, database).predict()["source"] == "site_usbm"


def test_a_deleted_dataset_stops_answering(site, client):
    site.predict(), site.predict(model_id=site.law_id)
    client.delete(f"/datasets/{site.dataset['id']}").raise_for_status()

    site.predict(404, model_id=site.law_id)
    assert "no_site_law" in codes(site.predict())


def test_loaded_models_outlive_a_database_that_is_down(site, client):
    model_id, cold = site.serve("anchored"), site.add("usbm")
    warm = site.predict()

    def fail():
        raise sa.exc.OperationalError("", {}, ConnectionError())

    before_each_query(client, fail)
    changes.announce()

    assert site.predict() == warm
    assert site.ask("/max-charge", distance_m=300, limit_mm_s=5)["model_id"] == model_id
    assert warm["model_id"] == model_id
    assert site.predict(503, model_id=cold)["code"] == "database_unavailable"


def test_loaded_models_outlive_a_database_that_hangs(site, client):
    site.serve("anchored")
    warm, thawed = site.predict(), threading.Event()
    before_each_query(client, thawed.wait)
    try:
        changes.announce()
        assert [site.predict() for _ in range(3)] == [warm] * 3
    finally:
        thawed.set()


def misshapen(text):
    model = json.loads(text)
    model["curve"]["linear"].append(1.0)
    return json.dumps(model)


@pytest.mark.parametrize("damage", [lambda text: text[:-20], lambda _: "{}", misshapen])
def test_a_damaged_model_falls_back_with_a_warning(site, database, damage):
    model_id = site.serve("anchored")
    with database.write() as session:
        row = session.get(ModelRow, model_id)
        row.fitted = damage(row.fitted)

    reply = site.predict()

    assert (reply["model_id"], codes(reply)) == (site.law_id, ["damaged_model"])
    assert site.predict(422, fallback=False)["code"] == "damaged_model"


def test_the_least_recently_used_go_first_and_the_rest_need_no_database(site, database):
    first, second, third = (site.add("usbm") for _ in range(3))
    queries = []
    sa.event.listen(database.engine, "before_cursor_execute", lambda *_: queries.append(1))

    async def which_were_read(model_ids):
        models, read = cache.ModelCache(database, most_bytes=80_000), []
        for model_id in model_ids:
            queries.clear()
            await models.serving(Caller(), ModelSelector(model_id=model_id))
            read.append(bool(queries))
        return read

    read = asyncio.run(which_were_read([first, second, first, third, first, second]))
    assert read == [True, True, False, True, False, True]
