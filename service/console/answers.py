"""Ask for a largest charge, a prediction, a safe distance or a charge table."""

import json
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.console.dependencies import EVERY, AtSite, station_names
from service.console.models import what_serves
from service.console.view import View
from service.design import routes as design
from service.design.schemas import ChargeTableRequest, MaxChargeRequest, MinDistanceRequest
from service.http.dependencies import CanPredict, Db
from service.keys.access import Caller
from service.predictions.routes import predict
from service.predictions.schemas import ModelSelector, PredictRequest

router = APIRouter(include_in_schema=False)

Question = Literal["charge", "ppv", "distance", "table"]

_REQUESTS: dict[Question, type[ModelSelector]] = {
    "charge": MaxChargeRequest,
    "ppv": PredictRequest,
    "distance": MinDistanceRequest,
    "table": ChargeTableRequest,
}


@router.get("/sites/{site}/ask/{question}")
async def ask(site: str, question: Question, view: AtSite, caller: CanPredict, db: Db) -> Response:
    asked = answer = None
    if view.form.fields:
        with view.attempt:
            fields = _compound_fields(view, question)
            asked = view.form.read(_REQUESTS[question], site=site, **fields)
            answer = read_reply(await _reply(asked, view.request, caller))

    def write() -> Response:
        return view.render(
            "ask.html",
            question=question,
            asked=asked,
            answer=answer,
            model=what_serves(view.site, caller, db).model,
            stations=station_names(site, caller, db),
            receptors=[each.name for each in design.list_receptors(site, caller, db, EVERY).items],
        )

    return await run_in_threadpool(write)


def read_reply(reply: Response) -> Any:
    """The routes that answer from memory give JSON that is ready to send."""
    return json.loads(bytes(reply.body))


async def _reply(asked: ModelSelector, request: Request, caller: Caller) -> Response:
    match asked:
        case MaxChargeRequest():
            return await design.max_charge(asked, request, caller)
        case MinDistanceRequest():
            return await design.min_distance(asked, request, caller)
        case ChargeTableRequest():
            return await design.charge_table(asked, request, caller)
    assert isinstance(asked, PredictRequest)
    return await predict(asked, request)


def _compound_fields(view: View, question: Question) -> dict[str, Any]:
    fields: dict[str, Any] = {"features": view.form.inputs(view.units)}
    if question == "table":
        for name in view.units.length.field("distances"), view.units.speed.field("limits"):
            fields[name] = view.form.numbers(name) or None
    return fields
