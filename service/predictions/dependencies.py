"""What the routes that answer from memory share: the models, and threads of their own."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic_core import to_json

from service.http.dependencies import authorise
from service.predictions.cache import ModelCache
from service.predictions.schemas import ModelSelector
from service.predictions.serving_models import ServingModels

Result = TypeVar("Result")

# A database that hangs can fill the server's own pool with waiting threads.
_SMALL_ANSWERS = ThreadPoolExecutor(4, "small-answer")
# More would finish no sooner, as they share one interpreter, and would slow the small ones more.
_LARGE_ANSWERS = ThreadPoolExecutor(2, "large-answer")


async def run_in_pool(
    function: Callable[..., Result], *arguments: object, large: bool = False
) -> Result:
    """Compute off the event loop. `large` work has its own queue, so that the rest never waits."""
    threads = _LARGE_ANSWERS if large else _SMALL_ANSWERS
    return await asyncio.get_running_loop().run_in_executor(threads, function, *arguments)


def serving_models_for(
    request: Request, selector: ModelSelector
) -> Coroutine[Any, Any, ServingModels]:
    models: ModelCache = request.app.state.models
    return models.serving(authorise(request, "predict"), selector)


def json_response(content: object) -> Response:
    return Response(to_json(content), media_type="application/json")
