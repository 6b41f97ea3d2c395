"""Background work that repeats on a timer, and sooner when a request is waiting for it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable


class RefreshLoop:
    def __init__(self) -> None:
        self._wanted = asyncio.Event()
        self._next_done = asyncio.Event()

    async def repeat(
        self, work: Callable[[], Awaitable[None]], every_s: float, least_gap_s: float = 0.0
    ) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), every_s)
            self._wanted.clear()
            done, self._next_done = self._next_done, asyncio.Event()
            await work()
            done.set()
            await asyncio.sleep(least_gap_s)

    async def next(self, timeout_s: float) -> bool:
        """Wait for a round that starts after this call. All who wait share it. False if late."""
        self._wanted.set()
        try:
            await asyncio.wait_for(self._next_done.wait(), timeout_s)
        except TimeoutError:
            return False
        return True
