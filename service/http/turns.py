"""Let only a few changes to one site run at once.

They would queue for the site's lock anyway. Queueing here holds no thread and no connection, so a
site whose lock is held for long leaves those to the other sites.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from weakref import WeakValueDictionary

from fastapi import Request

from service.errors import Contended

_AT_ONCE = 3


class SiteTurns:
    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._queues: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, site: str) -> AsyncIterator[None]:
        queue = self._queues.setdefault(site, asyncio.Semaphore(_AT_ONCE))
        try:
            async with asyncio.timeout(self._patience_s):
                await queue.acquire()
        except TimeoutError:
            raise Contended from None
        try:
            yield
        finally:
            queue.release()


@asynccontextmanager
async def turn_at(request: Request, site: str | None = None) -> AsyncIterator[None]:
    """By default, at the site in the path. A caller who may not see it takes no place there."""
    site, caller = site or request.path_params.get("site"), request.scope.get("caller")
    # Waiting for a second turn could deadlock.
    if request.scope.get("has_turn") or not (site and caller and caller.sees(site)):
        yield
        return
    async with request.app.state.turns.turn(site):
        request.scope["has_turn"] = True
        yield


async def take_turn(request: Request) -> AsyncIterator[None]:
    """A dependency of every route. It acts on those that change the site named in their path.

    A route that reads its own body takes its turn once that has come, or slow senders would hold
    every turn.
    """
    headers = request.headers
    has_body = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
    reads_own_body = has_body and getattr(request.scope["route"], "body_field", None) is None
    async with nullcontext() if request.method == "GET" or reads_own_body else turn_at(request):
        yield
