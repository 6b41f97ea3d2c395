"""The keys, kept in memory so that checking one needs no database."""

import asyncio
import contextlib
import logging

from service.db.database import Database
from service.keys.access import Caller
from service.keys.operations import digest, list_keys

REFRESH_S = 1.0
_LEAST_GAP_S = 0.05

log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._callers: dict[str, Caller] = {}
        self._wanted = asyncio.Event()
        self._next_load = asyncio.Event()
        self.in_use = True
        """Whether a key was ever made. Revoking the last one must not open the service."""

    def load(self) -> None:
        with self._database.read() as session:
            rows = list_keys(session)
        self._callers = {
            row.digest: Caller(row.scope, frozenset(row.sites) if row.sites else None, row.id)
            for row in rows
            if row.revoked_at is None
        }
        self.in_use = bool(rows)

    async def keep_fresh(self) -> None:
        """While the database is down, the keys stay as they were last read."""
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), REFRESH_S)
            self._wanted.clear()
            loaded, self._next_load = self._next_load, asyncio.Event()
            try:
                await asyncio.to_thread(self.load)
            except Exception as error:  # If this loop ended, revoked keys would work for ever.
                log.warning("The keys could not be read", extra={"error": str(error)})
            loaded.set()
            await asyncio.sleep(_LEAST_GAP_S)

    async def identify(self, secret: bytes) -> Caller | None:
        hashed = digest(secret)
        if hashed not in self._callers:
            # It may have been made a moment ago. All who wait share one read, so a flood of
            # wrong keys does not become a flood of queries.
            self._wanted.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._next_load.wait(), REFRESH_S)
        return self._callers.get(hashed)
