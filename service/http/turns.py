"""Let only a few changes to one site run at once.

They would queue for the site's lock anyway. Queueing here holds no thread and no connection, so a
site whose lock is held for long leaves those to the other sites.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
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


def turn_at(request: Request, site: str | None) -> AbstractAsyncContextManager[None]:
    """A caller who may not see the site takes no place in its queue."""
    if request.scope.get("has_turn"):  # Waiting for a second turn could deadlock.
        return nullcontext()
    caller, turns = request.scope.get("caller"), request.app.state.turns
    return turns.turn(site) if site and caller and caller.sees(site) else nullcontext()


async def take_turn(request: Request) -> AsyncIterator[None]:
    """A dependency of every route. It acts on those that change the site named in their path."""
    site = None if request.method == "GET" else request.path_params.get("site")
    async with turn_at(request, site):
        request.scope["has_turn"] = site is not None
        yield
