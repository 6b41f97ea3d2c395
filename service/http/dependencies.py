"""What endpoints ask for in their signatures. All are async: a sync one costs a thread switch."""

import re
from datetime import date
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Security, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from pydantic import BeforeValidator

from service.db.database import Database
from service.db.paging import PageRequest
from service.keys.access import Caller, Scope

_NOT_IN_QUERY = (params.Path, params.Header, params.Cookie)


def authorise(request: Request, scope: Scope) -> Caller:
    """The caller, if their key has the scope.

    An endpoint that cannot spare a dependency's microseconds calls this itself, and passes
    `openapi_extra=documented_scope(...)` to its decorator.
    """
    caller: Caller = request.scope["caller"]
    caller.require_scope(scope)
    return caller


def documented_scope(scope: Scope) -> dict[str, Any]:
    return {"security": [{_NeedsScope.scheme_name: [scope]}]}


class _NeedsScope(SecurityBase):
    scheme_name = "key"
    model = HTTPBearer(
        description="An API key from `ppvcast keys create`. Scope `admin` includes `train`, which "
        "includes `predict`. A service on loopback needs no key until one has been made."
    )

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    async def __call__(self, request: Request) -> Caller:
        return authorise(request, self.scope)


async def refuse_unknown_parameters(request: Request) -> None:
    """A dependency of every route. A mistyped filter would otherwise return everything."""
    route = request.scope["route"]
    if not (request.query_params and route.include_in_schema and "caller" in request.scope):
        return
    parameters = get_flat_params(route.dependant)
    known = [p.alias for p in parameters if not isinstance(p.field_info, _NOT_IN_QUERY)]
    message = f"Unknown query parameter. This route takes {', '.join(known) or 'none'}"
    if unknown := [name for name in request.query_params if name not in known]:
        raise RequestValidationError(
            [{"type": "unknown", "loc": ("query", name), "msg": message} for name in unknown]
        )


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _page(
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items to return.")] = 100,
    cursor: Annotated[
        str | None, Query(max_length=2000, description="The previous page's `next_cursor`.")
    ] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


def _written_in_full(given: object) -> object:
    """Pydantic would read a bare number as seconds since 1970."""
    if isinstance(given, str) and not re.fullmatch(r"\d{4}-\d\d-\d\d", given):
        raise ValueError("Write the date as YYYY-MM-DD")
    return given


QueryDate = Annotated[date, BeforeValidator(_written_in_full)]
CanPredict = Annotated[Caller, Security(_NeedsScope("predict"), scopes=["predict"])]
CanTrain = Annotated[Caller, Security(_NeedsScope("train"), scopes=["train"])]
CanAdmin = Annotated[Caller, Security(_NeedsScope("admin"), scopes=["admin"])]
Db = Annotated[Database, Depends(_database)]
Paging = Annotated[PageRequest, Depends(_page)]
