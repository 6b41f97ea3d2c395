"""Give each request an id, time it and log it."""

import logging
import random
import re
from functools import cache
from time import perf_counter

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.http.problems import problem
from service.http.proxies import route_path
from service.logs import request_id
from service.metrics import REQUEST_SECONDS

_ID_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
# A line for each of these would cost as much as the answer, and drown the rest.
_QUIET_PATHS = frozenset({"/predict", "/health/live", "/health/ready", "/metrics"})

log = logging.getLogger(__name__)


class RequestLog:
    """Pure ASGI, as it stands in front of every prediction."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, identifier = perf_counter(), 0, _identifier(scope)
        request_id.set(identifier.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (_ID_HEADER, identifier)]
            await send(message)

        try:
            await self.app(scope, receive, send_marked)
        except Exception:
            if status:
                raise
            log.exception("The request failed")
            detail = f"ppvcast failed. Its log has the cause, under request id {request_id.get()}."
            await problem(500, "internal_error", detail)(scope, receive, send_marked)
        return _record(scope, status, perf_counter() - started)


def _identifier(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == _ID_HEADER and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)


def _record(scope: Scope, status: int, seconds: float) -> None:
    _timer(getattr(scope.get("route"), "name", "none"), status).observe(seconds)
    level = logging.DEBUG if status == 200 and route_path(scope) in _QUIET_PATHS else logging.INFO
    if log.isEnabledFor(level):
        fields = {
            "method": scope["method"],
            "path": scope["path"],
            "status": status,
            "ms": round(seconds * 1000, 2),
            "key_id": getattr(scope.get("caller"), "key_id", None),
        }
        log.log(level, "Answered", extra=fields)


@cache
def _timer(operation: str, status: int) -> Histogram:
    return REQUEST_SECONDS.labels(operation, status)
