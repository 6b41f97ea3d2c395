"""Models in memory, so that a prediction needs no database and outlives its failure.

A background task compares what is held with the database. A request waits for that only when this
process knows of a change. The state belongs to the event loop; threads only read the database.
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from service.core.errors import Refusal
from service.db.database import OUTAGES, Database
from service.db.registry import SiteRow
from service.errors import NotFound, Unavailable
from service.keys.access import Caller
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import NO_SITE, ServingModels, load_pinned, load_site
from service.refresh_loop import RefreshLoop
from service.registry import changes

REFRESH_S = 0.5
MOST_BYTES = 128 * 2**20
_BYTES_PER_ENTRY = 32 * 2**10
_CATCH_UP_S = 2.0
_LOAD_S = 10.0

log = logging.getLogger(__name__)


class Key(NamedTuple):
    site: str | None
    model_id: str | None


class ModelCache:
    def __init__(self, database: Database, most_bytes: int = MOST_BYTES) -> None:
        self._database = database
        self._most_bytes = most_bytes
        self._held: OrderedDict[Key, ServingModels] = OrderedDict()
        self._loading: dict[Key, asyncio.Task[ServingModels]] = {}
        self._seen = changes.latest
        self._loop = RefreshLoop()

    async def serving(self, caller: Caller, selector: ModelSelector) -> ServingModels:
        site, model_id = selector.site, selector.model_id
        if site is not None:
            caller.require_site(site)
        elif model_id is None:
            return NO_SITE
        key = Key(None if model_id else site, model_id)
        serving = await self._load(key) if key not in self._held else None
        if self._seen is not changes.latest:
            await self._catch_up()
        if key in self._held:
            self._held.move_to_end(key)
            serving = self._held[key]
        serving = serving or await self._load(key)
        if model_id and not caller.sees(serving.site or ""):
            raise NotFound("model", model_id)
        if site and site != serving.site:
            raise Refusal("other_site", f"Model {model_id} belongs to {serving.site!r}.")
        return serving

    async def keep_fresh(self) -> None:
        await self._loop.repeat(self._refresh, REFRESH_S)

    async def _refresh(self) -> None:
        latest, held = changes.latest, dict(self._held)
        try:
            found = await asyncio.to_thread(self._read_changes, held) if held else {}
        except Exception as error:  # Whatever it is, the models held are the best there are.
            if not isinstance(error, OUTAGES):
                log.exception("The models in memory could not be refreshed")
            found = {}
        for key, serving in found.items():
            if self._held.get(key) is held[key]:
                self._hold(key, serving)
        self._seen = latest

    async def _catch_up(self) -> None:
        latest = changes.latest
        if not await self._loop.next(_CATCH_UP_S):
            self._seen = latest  # The database hangs, and later requests should not wait for it.

    async def _load(self, key: Key) -> ServingModels:
        """All who ask for one key at once share one read."""
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._load_alone(key))
        return await asyncio.shield(self._loading[key])

    async def _load_alone(self, key: Key) -> ServingModels:
        try:
            latest = changes.latest
            serving = await asyncio.wait_for(asyncio.to_thread(self._read, key), _LOAD_S)
        except (TimeoutError, *OUTAGES):
            raise Unavailable(
                "database_unavailable", "The model is not loaded and the database is not answering."
            ) from None
        finally:
            del self._loading[key]
        self._hold(key, serving)
        if latest is not changes.latest:
            changes.announce()  # What was read may be from before the change.
        return serving

    def _hold(self, key: Key, serving: ServingModels | None) -> None:
        if serving is None:
            del self._held[key]
            return
        self._held[key] = serving
        size = sum(held.stored_bytes + _BYTES_PER_ENTRY for held in self._held.values())
        while size > self._most_bytes and len(self._held) > 1:
            size -= self._held.popitem(last=False)[1].stored_bytes + _BYTES_PER_ENTRY

    def _read(self, key: Key) -> ServingModels:
        with self._database.read() as session:
            if key.model_id:
                return load_pinned(session, key.model_id)
            return load_site(session, key.site or "")

    def _read_changes(self, held: Mapping[Key, ServingModels]) -> dict[Key, ServingModels | None]:
        """New models for the sites that have changed, and None for what no longer exists."""
        sites = sa.select(SiteRow.name, SiteRow.revision)
        sites = sites.where(SiteRow.name.in_({serving.site for serving in held.values()}))
        with self._database.read() as session:
            revisions = dict(session.execute(sites).all())
        found: dict[Key, ServingModels | None] = {}
        for key, serving in held.items():
            if revisions.get(serving.site or "") != serving.revision:
                try:
                    found[key] = self._read(key)
                except NotFound:
                    found[key] = None
        return found
