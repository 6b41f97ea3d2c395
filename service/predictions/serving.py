"""What the routes that answer from memory share: a short way in, and threads of their own."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import to_json

from service.http.dependencies import authorise
from service.predictions.cache import ModelCache
from service.predictions.lineup import Lineup
from service.predictions.schemas import Asking

Result = TypeVar("Result")

# A database that hangs can fill the server's own pool with waiting threads.
_THREADS = ThreadPoolExecutor(4, "answer")
_LARGE_BODY_BYTES = 2**14


class DirectRoute(APIRoute):
    """For an async endpoint `(body, request)`. FastAPI documents it and words its errors, but a
    valid body goes straight from bytes to the endpoint, which saves more than a model costs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()
        parse = inspect.signature(self.endpoint).parameters["body"].annotation.model_validate_json

        async def direct(request: Request) -> Response:
            if (b"content-type", b"application/json") not in request.scope["headers"]:
                return await usual(request)
            text = await request.body()
            try:
                body = parse(text) if len(text) < _LARGE_BODY_BYTES else await aside(parse, text)
            except ValidationError:
                return await usual(request)
            response: Response = await self.endpoint(body, request)
            return response

        return direct


async def aside(function: Callable[..., Result], *arguments: object) -> Result:
    """Compute off the event loop."""
    return await asyncio.get_running_loop().run_in_executor(_THREADS, function, *arguments)


def lineup_for(request: Request, asking: Asking) -> Coroutine[Any, Any, Lineup]:
    models: ModelCache = request.app.state.models
    return models.lineup(authorise(request, "predict"), asking)


def json_response(content: object) -> Response:
    return Response(to_json(content), media_type="application/json")
