import asyncio
from contextlib import AsyncExitStack

import httpx
import pytest

from service.http.turns import SiteTurns
from tests.support.site_log import record

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)

RECORDS = {"json": {"records": [record()]}}
FILE = {"files": {"file": b"distance_m,charge_kg,ppv_mm_s\n300,120,4.1\n"}}


def run(client, scenario):
    """On the application's own loop, with a short wait for a turn."""

    async def connected():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as api:
            await scenario(api)

    client.app.state.turns = SiteTurns(patience_s=0.05)
    client.portal.call(connected)


def test_changes_wait_for_their_own_sites_turns_only(client):
    async def scenario(api):
        async with AsyncExitStack() as held:
            for _ in range(3):
                await held.enter_async_context(client.app.state.turns.turn("pit"))
            for path, sent in (
                ("/sites/pit/readings", RECORDS),
                ("/sites/pit/readings", FILE),
                ("/sites/pit/rollback", {}),
                ("/sites/pit/readings/confirm", {"json": {}}),
                ("/jobs", {"json": {"site": "pit"}}),
            ):
                assert (await api.post(path, **sent)).json()["code"] == "busy", path
            assert (await api.post("/sites/other/readings", **RECORDS)).is_success

    run(client, scenario)


def test_uploads_that_are_still_arriving_hold_no_turn(client):
    async def scenario(api):
        begun, done = asyncio.Barrier(4), asyncio.Event()

        async def trickle():
            yield b"{"
            await begun.wait()
            await done.wait()

        labelled = {"Content-Type": "application/json"}
        async with asyncio.timeout(60), asyncio.TaskGroup() as slow:
            for _ in range(3):
                slow.create_task(
                    api.post("/sites/pit/readings", content=trickle(), headers=labelled)
                )
            await begun.wait()
            assert (await api.post("/sites/pit/readings", **RECORDS)).is_success
            done.set()

    run(client, scenario)
