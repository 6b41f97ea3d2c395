"""Decide who is calling, before any of the body is read."""

import ipaddress
from collections.abc import Collection, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from service.core.errors import Refusal
from service.db.database import OUTAGES, Database
from service.errors import DatabaseDown, Forbidden, Unauthenticated
from service.http.problems import refuse
from service.http.proxies import route_path
from service.keys.access import Caller
from service.keys.keyring import Keyring
from service.keys.visits import find_visitor

CONSOLE_PATH = "/console"
PUBLIC_PATHS = ("/health/", "/docs", "/openapi.json", f"{CONSOLE_PATH}/sign-in")
VISIT_COOKIE = "ppvcast_visit"

_ANYONE = Caller()
_OF_PROXIES = frozenset(
    {b"forwarded", b"via", b"x-real-ip", b"true-client-ip", b"cf-connecting-ip"}
    | {
        b"x-forwarded-" + part
        for part in (b"for", b"host", b"port", b"prefix", b"proto", b"server")
    }
)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Auth:
    """Pure ASGI, as it stands in front of every prediction. Puts the caller in the scope."""

    def __init__(
        self,
        app: ASGIApp,
        keyring: Keyring,
        database: Database,
        exposed: bool,
        origins: Collection[str],
    ) -> None:
        self.app = app
        self.keyring = keyring
        self.database = database
        self.exposed = exposed
        self.origins = {origin.encode() for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_public(route_path(scope)):
            try:
                scope["caller"] = await self._identify(scope)
            except Refusal as refusal:
                return await refuse(refusal)(scope, receive, send)
        return await self.app(scope, receive, send)

    async def _identify(self, scope: Scope) -> Caller:
        headers = dict(scope["headers"])
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if caller := await self.keyring.identify(secret.strip()):
                return caller
            raise Unauthenticated("invalid_key", "The API key is unknown or has been revoked.")
        if self.exposed or self.keyring.in_use:
            token = _visit_token(scope)
            if token and (caller := await run_in_threadpool(self._visitor, token)):
                scope["visit"] = token
                return caller
            raise Unauthenticated(
                "key_required",
                "Send an API key as `Authorization: Bearer KEY`. `ppvcast keys create` makes one.",
            )
        _require_unforwarded(scope["http_version"], headers)
        _require_local(headers, self.origins)
        return _ANYONE

    def _visitor(self, token: str) -> Caller | None:
        try:
            with self.database.read() as session:
                return find_visitor(session, token)
        except OUTAGES:
            raise DatabaseDown from None


def _visit_token(scope: Scope) -> str | None:
    """Outside the console, whose forms are guarded against forgery, a cookie may only read."""
    may_use = scope["method"] == "GET" or route_path(scope).startswith(f"{CONSOLE_PATH}/")
    return HTTPConnection(scope).cookies.get(VISIT_COOKIE) if may_use else None


def _is_public(path: str) -> bool:
    return path == "/" or path.startswith(PUBLIC_PATHS)


def _require_unforwarded(http_version: str, headers: Mapping[bytes, bytes]) -> None:
    """A proxy on this machine would otherwise open a keyless service to all who reach the proxy."""
    # Left to its defaults, nginx adds no header, but it asks in a way that clients do not.
    like_nginx = http_version == "1.0" and headers.get(b"connection") == b"close"
    if like_nginx or not _OF_PROXIES.isdisjoint(headers):
        raise Forbidden(
            "forwarded_without_key",
            "A request through a proxy needs an API key. `ppvcast keys create` makes one.",
        )


def _require_local(headers: Mapping[bytes, bytes], origins: Collection[bytes]) -> None:
    """Without keys, any web page open on this machine could otherwise reach the service."""
    host = headers.get(b"host", b"")
    if not _names_loopback(host):
        raise Forbidden(
            "foreign_host", "Without an API key, address the service as localhost or 127.0.0.1."
        )
    origin = headers.get(b"origin")
    if origin is not None and origin != b"http://" + host and origin not in origins:
        raise Forbidden("foreign_origin", "Without an API key, other web pages may not call.")


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
