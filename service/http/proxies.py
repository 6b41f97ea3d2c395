"""Serve from behind a proxy, which may speak TLS and put the service under a path of its own."""

from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send


def route_path(scope: Scope) -> str:
    """The request's path without the proxy's prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


class PublicAddress:
    """Shows each request to the application as its caller made it, before the proxy changed it."""

    def __init__(self, app: ASGIApp, url: str) -> None:
        self.app = app
        self._scheme, host, prefix, *_ = urlsplit(url)
        self._host = (b"host", host.encode())
        self._prefix = prefix.rstrip("/").encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        root_path = unquote(self._prefix)
        public = {
            "scheme": self._scheme,
            "root_path": root_path,
            "path": root_path + scope["path"],
            "raw_path": self._prefix + scope["raw_path"],
            "headers": [self._host, *(pair for pair in scope["headers"] if pair[0] != b"host")],
        }

        async def send_prefixed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [self._prefixed(*pair) for pair in message["headers"]]
            await send(message)

        return await self.app({**scope, **public}, receive, send_prefixed)

    def _prefixed(self, name: bytes, value: bytes) -> tuple[bytes, bytes]:
        is_own = name == b"location" and value.startswith(b"/")
        lacks_prefix = is_own and not value.startswith(self._prefix + b"/")
        return name, self._prefix + value if lacks_prefix else value
