import asyncio
import gc

import pytest

from service.http import interpreter


@pytest.mark.parametrize(
    ("share_of_a_core", "middle_collections", "collected"),
    [(0, 10, True), (0, 9, False), (0.5, 10, False)],
)
def test_a_full_collection_waits_until_it_is_due_and_the_threads_are_idle(
    monkeypatch, share_of_a_core, middle_collections, collected
):
    look_s, calls = 0.001, []
    clock = (n * look_s * share_of_a_core for n in range(10**9))
    monkeypatch.setattr(interpreter, "_LOOK_S", look_s)
    monkeypatch.setattr(interpreter, "_seconds_off_the_loop", clock.__next__)
    monkeypatch.setattr(gc, "get_count", lambda: (0, 0, middle_collections))
    monkeypatch.setattr(gc, "collect", lambda: calls.append(True))

    async def look_a_few_times():
        looking = asyncio.create_task(interpreter.collect_when_quiet())
        for _ in range(5):
            await asyncio.sleep(look_s)
        looking.cancel()

    asyncio.run(look_a_few_times())
    assert bool(calls) == collected
