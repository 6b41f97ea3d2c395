"""The keys, kept in memory so that checking one needs no database."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from service.db.database import Database
from service.errors import DatabaseDown
from service.keys.access import Caller
from service.keys.operations import caller_of, digest, list_keys
from service.refresh_loop import RefreshLoop

REFRESH_S = 1.0
_LEAST_GAP_S = 0.05
_PATIENCE_S = 4.0

log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, database: Database) -> None:
        """Give it a `database` of its own: a revocation must never wait behind requests."""
        self._database = database
        self._reader = ThreadPoolExecutor(1, "keys")
        self._is_current = True
        self._callers: dict[str, Caller] = {}
        self._loop = RefreshLoop()
        self.in_use = True
        """Whether a key was ever made. Revoking the last one must not open the service."""

    def load(self) -> None:
        with self._database.read() as session:
            rows = list_keys(session)
        self._callers = {row.digest: caller_of(row) for row in rows if row.revoked_at is None}
        self.in_use = bool(rows)

    async def keep_fresh(self) -> None:
        await self._loop.repeat(self._refresh, REFRESH_S, _LEAST_GAP_S)

    async def _refresh(self) -> None:
        """While the database is down, the keys stay as they were last read."""
        try:
            await asyncio.get_running_loop().run_in_executor(self._reader, self.load)
            self._is_current = True
        except Exception as error:  # If the rounds ended, revoked keys would work for ever.
            self._is_current = False
            log.warning("The keys could not be read", extra={"error": str(error)})

    async def identify(self, secret: bytes) -> Caller | None:
        hashed = digest(secret)
        if hashed not in self._callers:
            # It may have been made a moment ago. All who wait share one read, so a flood of
            # wrong keys does not become a flood of queries.
            was_read = await self._loop.next(_PATIENCE_S) and self._is_current
            if not was_read and hashed not in self._callers:
                raise DatabaseDown
        return self._callers.get(hashed)
