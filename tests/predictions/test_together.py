"""Requests that are in the service at the same time."""

import asyncio
import threading

import httpx
import pytest

from service.design import grid
from service.predictions.predictor import Predictor
from tests.support.quarry import FEATURES, Site


@pytest.fixture
def site(client, database):
    site = Site(client, database)
    site.serve("anchored")
    return site


def on_the_loop(client, ask):
    async def run():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as api:
            return await ask(api)

    return client.portal.call(run)


def at_once(client, bodies):
    return on_the_loop(
        client, lambda api: asyncio.gather(*(api.post("/predict", json=body) for body in bodies))
    )


def blasts(count, **more):
    usual = {"site": "quarry", "charge_kg": 120, "features": FEATURES}
    return [usual | {"distance_m": 200 + 7 * n} | more for n in range(count)]


def test_predictions_that_arrive_together_share_a_call_to_the_model(site, client, monkeypatch):
    site.predict()
    sizes, predict = [], Predictor.predict

    def counted(self, selector, cases):
        sizes.append(len(cases))
        return predict(self, selector, cases)

    monkeypatch.setattr(Predictor, "predict", counted)
    at_once(client, blasts(100))
    assert sizes == [64, 36]


def test_each_gets_the_very_reply_that_it_would_get_alone(site, client):
    paper = site.add("paper")
    variations = [
        {},
        {"confidence": 0.8},
        {"bound": "two_sigma"},
        {"limit_in_s": 0.5, "never_exceed": True},
        {"limit_mm_s": 5, "limit_kind": "vector"},
        {"features": {}, "station": "nowhere"},
        {"site": None},
        {"charge_lb": 5},
        {"model_id": paper},
        {"model_id": paper, "charge_kg": 9000},
        {"model_id": paper, "fallback": False},
        {"model_id": paper, "fallback": False, "charge_kg": 9000},
    ]
    bodies = [body for more in variations for body in blasts(3, **more)]

    def seen(reply):
        return reply.status_code, reply.json() | {"request_id": None}

    alone = [seen(client.post("/predict", json=body)) for body in bodies]
    assert list(map(seen, at_once(client, bodies))) == alone
    assert [status for status, _ in alone[-6:]] == [200] * 3 + [422] * 3


def test_small_answers_do_not_wait_behind_large_ones(site, client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(grid, "grid", lambda serving, body: release.wait(30))
    blast = {"site": "quarry", "charge_kg": 100, "position": {"x_m": 0, "y_m": 0}}
    question = {"site": "quarry", "distance_m": 300, "limit_mm_s": 10}

    async def ask(api):
        await api.post("/max-charge", json=question)
        grids = asyncio.gather(*(api.post("/grid", json=blast) for _ in range(8)))
        await asyncio.sleep(0.2)
        reply = await api.post("/max-charge", json=question)
        release.set()
        return reply, await grids

    reply, grids = on_the_loop(client, ask)
    assert reply.status_code == 200
    assert [each.json() for each in grids] == [True] * 8, "none may have timed out"
