"""A short way from the socket to the prediction endpoints.

FastAPI's routing and body handling cost about as much as the model does. A valid request skips
them. Any other goes the usual way, so errors are worded, and routes documented, in one place.
"""

from typing import get_type_hints

from fastapi import Request
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.core.errors import Refusal
from service.http.body_limits import media_type
from service.http.large_json import SLICE_BYTES, parse_in_slices
from service.http.problems import refuse
from service.http.proxies import route_path
from service.predictions.dependencies import run_in_pool
from service.predictions.routes import router

_TINY_BODY_BYTES = 2**14
_ROUTES = {
    route.path: (route, get_type_hints(route.endpoint)["body"])
    for route in router.routes
    if isinstance(route, APIRoute)
}


class FastPath:
    """The innermost middleware. Its endpoints are async and take `(body, request)`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and _ROUTES.get(route_path(scope))
        if not (found and media_type(scope) == b"application/json") or scope["query_string"]:
            return await self.app(scope, receive, send)
        route, body_type = found
        scope["route"] = route
        try:
            text = await _read(receive)
            try:
                if len(text) < _TINY_BODY_BYTES:
                    body = body_type.model_validate_json(text)
                else:
                    large = len(text) > SLICE_BYTES
                    body = await run_in_pool(parse_in_slices, body_type, text, large=large)
            except ValidationError:
                return await self.app(scope, _replay(text), send)
            response = await route.endpoint(body, Request(scope))
        except Refusal as refusal:
            response = refuse(refusal)
        await response(scope, receive, send)
        return None


async def _read(receive: Receive) -> bytes:
    """If the client goes away, what has come so far."""
    parts = []
    while True:
        message = await receive()
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)


def _replay(text: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": text}

    return receive
