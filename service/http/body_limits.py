"""How much a route takes in a request's body. More is refused before it is parsed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import TooLarge
from service.http.json_outline import JsonOutline
from service.ingest.limits import MAX_CELLS, MAX_ROWS

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_HARMLESS_BYTES = 2**13


@dataclass(frozen=True, slots=True)
class BodyLimit:
    """Decorates an endpoint, beneath the router's decorator. Without one, `SMALL_BODY` holds."""

    mebibytes: int
    values: int
    """Of JSON: its numbers, strings, objects and lists together."""
    items: int
    """Of JSON: its objects and lists together, and also the length of any one list."""

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["body_limit"] = self
        return endpoint


SMALL_BODY = BodyLimit(1, values=30_000, items=10_000)
BLAST_BODY = BodyLimit(16, values=120_000, items=30_000)
"""A blast's holes with its receptors, as JSON or as a file, or a seismograph's event export."""
BATCH_BODY = BodyLimit(16, values=2_000_000, items=250_000)
LOG_BODY = BodyLimit(128, values=MAX_CELLS + MAX_ROWS + 100, items=MAX_ROWS + 100)
"""A site's readings, as JSON or as a file."""


def header(scope: Scope, name: bytes) -> bytes:
    """The first of that name, which is the one that FastAPI goes by."""
    for found, value in scope["headers"]:
        if found == name:
            return bytes(value)
    return b""


def media_type(scope: Scope) -> bytes:
    return header(scope, b"content-type").partition(b";")[0].strip().lower()


class BodyLimits:
    """Pure ASGI, as it stands in front of every prediction."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            stated = header(scope, b"content-length")
            if not stated or int(stated) > _HARMLESS_BYTES:
                receive = _Meter(scope, receive, int(stated or 0))
        await self.app(scope, receive, send)


class _Meter:
    """Stands in for `receive`. The route, and so the limit, is known by the first call."""

    def __init__(self, scope: Scope, receive: Receive, stated_size: int) -> None:
        self._scope, self._receive, self._stated_size = scope, receive, stated_size
        self._size = 0
        self._outline: JsonOutline | None = None

    async def __call__(self) -> Message:
        endpoint = getattr(self._scope.get("route"), "endpoint", None)
        limit = getattr(endpoint, "body_limit", SMALL_BODY)
        _check_size(self._stated_size, limit)
        message = await self._receive()
        chunk = message.get("body", b"")
        self._size += len(chunk)
        _check_size(self._size, limit)
        if message["type"] == "http.request" and b"json" in media_type(self._scope):
            self._outline = self._outline or JsonOutline(limit.values, limit.items)
            self._outline.extend(chunk)
            if not message.get("more_body"):
                await asyncio.to_thread(self._outline.finish)
        return message


def _check_size(size: int, limit: BodyLimit) -> None:
    if size > limit.mebibytes << 20:
        raise TooLarge(
            "body_too_large", f"The request is over {limit.mebibytes} MiB. Send it in parts."
        )
