"""Every error as an RFC 9457 problem."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from service import errors
from service.core.base import Record
from service.core.errors import Refusal
from service.db.database import OUTAGES, is_contention
from service.http.proxies import route_path

MEDIA_TYPE = "application/problem+json"
_MOST_FAULTS = 20
_STATUSES = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.UnsupportedType: 415,
    errors.Busy: 429,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}

log = logging.getLogger(__name__)


class Fault(Record):
    """What is wrong with one field."""

    field: str
    """Its path in the request, such as `blasts.3.charge_kg`."""
    message: str


class Problem(Record):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    """The name of the HTTP status."""
    status: int
    code: str
    """A stable name for programs to match on."""
    detail: str
    """What is wrong and what to do about it."""
    errors: list[Fault]
    """The first fields at fault, when the request does not fit its schema."""


def problem(
    status: int,
    code: str,
    detail: str,
    faults: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    body = Problem(title=title, status=status, code=code, detail=detail, errors=list(faults))
    # Unlike Pydantic's encoder, this one copes with a lone surrogate quoted from the request.
    content = json.dumps(body.model_dump())
    return Response(content, status, headers or _HEADERS.get(status), MEDIA_TYPE)


def status_of(refusal: Refusal) -> int:
    return next((code for kind, code in _STATUSES.items() if isinstance(refusal, kind)), 422)


def refuse(refusal: Refusal) -> Response:
    return problem(status_of(refusal), refusal.code, refusal.message)


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, HTTPException, ClientDisconnect, *OUTAGES):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return refuse(error)
        case RequestValidationError():
            faults = [_fault(found, error.body) for found in error.errors()[:_MOST_FAULTS]]
            detail = "; ".join(f"{fault.field}: {fault.message}" for fault in faults[:3])
            return problem(422, "invalid_request", detail, faults)
        case HTTPException(__cause__=Refusal() as cause):
            return refuse(cause)  # FastAPI wraps whatever is raised while it reads a body.
        case HTTPException(__cause__=OSError() as cause):
            return refuse(no_room(cause))
        case ClientDisconnect():
            return problem(400, "bad_request", "The body ended early.")
        case HTTPException(status_code=404) if route_path(request.scope).endswith("/"):
            return _without_slash(request)
        case HTTPException(status_code=405):
            allowed = ", ".join(_methods_of(request))
            return problem(405, "method_not_allowed", f"Use {allowed}.", (), {"Allow": allowed})
        case HTTPException(status_code=status):
            return problem(status, HTTPStatus(status).name.lower(), error.detail, (), error.headers)
    return refuse(_outage(error))


def _outage(error: Exception) -> errors.Unavailable:
    if is_contention(error):
        log.warning("A lock was held too long", extra={"error": str(error)})
        return errors.Contended()
    log.warning("The database is not answering", extra={"error": str(error)})
    return errors.DatabaseDown()


def no_room(error: OSError) -> errors.Unavailable:
    """For a failure to write a temporary file."""
    log.error("A temporary file could not be written", extra={"error": str(error)})
    return errors.Unavailable(
        "no_temporary_space",
        f"The server could not write a temporary file: {error.strerror}. Its operator should free "
        "some space, or point TMPDIR elsewhere.",
    )


def _without_slash(request: Request) -> Response:
    """Starlette's own redirect names a scheme and a host, which are wrong behind a proxy."""
    path = quote(f"/{route_path(request.scope).strip('/')}")
    query = request.scope["query_string"].decode("latin-1")
    return RedirectResponse(f"{path}?{query}" if query else path)


def _methods_of(request: Request) -> list[str]:
    """FastAPI names only those of the first route that has the path."""
    routes = iter_route_contexts(request.app.routes)
    matching = (r for r in routes if r.methods and r.path_regex.match(route_path(request.scope)))
    return sorted({method for route in matching for method in route.methods or ()}) or ["GET"]


def _fault(found: Mapping[str, Any], body: object) -> Fault:
    """The input is never echoed: it may be huge, binary or NaN."""
    if found["type"] == "json_invalid":
        reason = found.get("ctx", {}).get("error", "")
        place = "".join(f" at character {part}" for part in found["loc"][1:])
        return Fault(field="body", message=f"Invalid JSON{place}: {reason}")
    if isinstance(body, bytes):
        return Fault(field="body", message="Send JSON, with `Content-Type: application/json`")
    path = [str(part)[:100] for part in found["loc"]]
    if len(path) > 1 and path[0] in {"body", "query", "path", "header"}:
        del path[0]
    unknown = found["type"] == "extra_forbidden"
    message = "Unknown field" if unknown else found["msg"].removeprefix("Value error, ")
    return Fault(field=".".join(path) or "body", message=message[:1000])
