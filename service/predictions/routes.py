"""POST /predict and /predict/batch."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response

from service.http.body_limits import BATCH_BODY
from service.http.dependencies import documented_scope
from service.http.large_json import dump_in_slices
from service.predictions.cache import ModelCache
from service.predictions.dependencies import json_response, run_in_pool, serving_models_for
from service.predictions.operations import predict_many
from service.predictions.schemas import BatchRequest, Prediction, Predictions, PredictRequest
from service.predictions.together import Together

_MANY_BLASTS = 1000


@asynccontextmanager
async def _hold_models(app: FastAPI) -> AsyncIterator[None]:
    app.state.models = ModelCache(app.state.database)
    app.state.together = Together()
    refreshing = asyncio.create_task(app.state.models.keep_fresh())
    yield
    refreshing.cancel()


router = APIRouter(tags=["Predictions"], lifespan=_hold_models)


@router.post("/predict", response_model=Prediction, openapi_extra=documented_scope("predict"))
async def predict(body: PredictRequest, request: Request) -> Response:
    """The median PPV of a planned blast, and the upper bound to design to.

    The site's chosen model answers. If it cannot, the site's USBM law does, and a warning says why.
    With no site, the generic constants of AS 2187.2 answer. An unknown site is a 404.
    """
    together: Together = request.app.state.together
    return json_response(await together.predict(await serving_models_for(request, body), body))


@router.post(
    "/predict/batch", response_model=Predictions, openapi_extra=documented_scope("predict")
)
@BATCH_BODY
async def predict_batch(body: BatchRequest, request: Request) -> Response:
    """Up to 50,000 predictions at once. Each is what POST /predict gives for that blast."""
    serving = await serving_models_for(request, body)

    def answer() -> Response:
        text = dump_in_slices("predictions", predict_many(serving, body))
        return Response(text, media_type="application/json")

    return await run_in_pool(answer, large=len(body.blasts) > _MANY_BLASTS)
