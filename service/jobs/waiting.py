"""Long polling. However many requests wait, one query at a time serves them all."""

import asyncio
import contextlib
import time

from service.db.database import OUTAGES, Database
from service.jobs.operations import unfinished_among

_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.01, 0.1


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._last_arrival = 0.0
        self._watching: asyncio.Task[None] | None = None
        self.closing = False
        """Set when the server is stopping, so that held requests do not keep it up."""

    async def until_ended(self, job_id: str, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        self._last_arrival = time.monotonic()
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    async def _watch(self) -> None:
        while waiting := dict(self._waiting):
            job_ids = set(waiting.values())
            unfinished = await asyncio.to_thread(self._unfinished, job_ids)
            for ended, job_id in waiting.items():
                if self.closing or job_id not in unfinished:
                    ended.set()
            # Look less often as the wait grows, adding at most a twentieth to it.
            gap = (time.monotonic() - self._last_arrival) / 20
            await asyncio.sleep(min(max(gap, _SHORTEST_GAP_S), _LONGEST_GAP_S))

    def _unfinished(self, job_ids: set[str]) -> set[str]:
        try:
            with self._database.read() as session:
                return unfinished_among(session, job_ids)
        except OUTAGES:
            return job_ids
