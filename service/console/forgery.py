"""Refuse a form that another web page has made the browser send."""

import hmac
from urllib.parse import urlsplit

from starlette.requests import Request

from service.errors import Forbidden


def form_token(request: Request) -> str:
    """What every form of a visit carries. Another page cannot know it."""
    visit: str = request.scope.get("visit", "")
    return visit and hmac.new(visit.encode(), b"form", "sha256").hexdigest()


def require_own_page(request: Request) -> None:
    """This covers sign-in and a keyless service, where there is no visit and so no token."""
    if site := request.headers.get("sec-fetch-site"):
        is_own = site in {"same-origin", "none"}
    else:  # Browsers send that header only over TLS or to loopback.
        origin = request.headers.get("origin")
        is_own = origin is None or urlsplit(origin).netloc == request.headers.get("host")
    if not is_own:
        raise Forbidden("foreign_origin", "The form was sent by a page of another web site.")


def require_token(request: Request, sent: str) -> None:
    expected = form_token(request)
    if expected and not hmac.compare_digest(sent.encode(), expected.encode()):
        raise Forbidden("stale_form", "The form is not of this visit. Go back and reload the page.")
