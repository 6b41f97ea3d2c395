"""Show a browser a page where a program would get a problem."""

import json

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.console.view import View
from service.http.auth import CONSOLE_PATH
from service.http.body_limits import header
from service.http.problems import MEDIA_TYPE
from service.http.proxies import route_path


class ErrorPages:
    """Pure ASGI, as it stands in front of every prediction."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _is_browsing(scope):
            return await self.app(scope, receive, send)
        problem_headers: Headers | None = None

        async def send_as_page(message: Message) -> None:
            nonlocal problem_headers
            if problem_headers is not None:
                page = _page(Request(scope), message["body"])
                for name, value in problem_headers.items():
                    page.headers.setdefault(name, value)
                return await page(scope, receive, send)
            headers = Headers(raw=message.get("headers", []))
            if headers.get("content-type") != MEDIA_TYPE:
                return await send(message)
            problem_headers = headers
            return None

        return await self.app(scope, receive, send_as_page)


def _is_browsing(scope: Scope) -> bool:
    # A program that fetches a report asks for text/html too, but only browsers name XHTML.
    return route_path(scope).startswith(CONSOLE_PATH) or (
        scope["method"] == "GET" and b"application/xhtml+xml" in header(scope, b"accept")
    )


def _page(request: Request, body: bytes) -> Response:
    view, problem = View(request), json.loads(body)
    if problem["status"] != 401:
        return view.render("error.html", problem["status"], problem=problem)
    return view.render("sign_in.html", 401, wanted=view.address)
