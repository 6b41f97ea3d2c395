"""Decide who is calling, and how much they may send, before any of the body is read."""

import ipaddress
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.core.errors import Refusal
from service.errors import Forbidden, TooLarge, Unauthenticated
from service.http.problems import refuse
from service.keys.access import Caller
from service.keys.keyring import Keyring

MAX_UPLOAD_BYTES = 128 * 2**20
MAX_BODY_BYTES = 16 * 2**20
PUBLIC_PATHS = ("/health/", "/docs", "/openapi.json")

_ANYONE = Caller()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Auth:
    """Pure ASGI, as it stands in front of every prediction. Puts the caller in the scope."""

    def __init__(self, app: ASGIApp, keyring: Keyring, exposed: bool) -> None:
        self.app = app
        self.keyring = keyring
        self.exposed = exposed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] != "/":
            headers = dict(scope["headers"])
            try:
                if not scope["path"].startswith(PUBLIC_PATHS):
                    scope["caller"] = await self._identify(headers)
                receive = _limit_body(scope["path"], headers, receive)
            except Refusal as refusal:
                return await refuse(refusal)(scope, receive, send)
        return await self.app(scope, receive, send)

    async def _identify(self, headers: Mapping[bytes, bytes]) -> Caller:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if caller := await self.keyring.identify(secret.strip()):
                return caller
            raise Unauthenticated("invalid_key", "The API key is unknown or has been revoked.")
        if self.exposed or self.keyring.in_use:
            raise Unauthenticated(
                "key_required",
                "Send an API key as `Authorization: Bearer KEY`. `ppvcast keys create` makes one.",
            )
        _require_local(headers)
        return _ANYONE


def _require_local(headers: Mapping[bytes, bytes]) -> None:
    """Without keys, any web page open on this machine could otherwise reach the service."""
    host = headers.get(b"host", b"")
    if not _names_loopback(host):
        raise Forbidden(
            "foreign_host", "Without an API key, address the service as localhost or 127.0.0.1."
        )
    origin = headers.get(b"origin")
    if origin is not None and origin != b"http://" + host:
        raise Forbidden("foreign_origin", "Without an API key, other web pages may not call.")


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _limit_body(path: str, headers: Mapping[bytes, bytes], receive: Receive) -> Receive:
    """Starlette's own limit answers in plain text rather than with a problem."""
    limit = MAX_UPLOAD_BYTES if path.startswith("/datasets") else MAX_BODY_BYTES
    _check_size(int(headers.get(b"content-length", 0)), limit)
    if b"transfer-encoding" not in headers:
        return receive
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size, limit)
        return message

    return counted


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            "body_too_large", f"The request is over {limit >> 20} MiB. Send it in parts."
        )
