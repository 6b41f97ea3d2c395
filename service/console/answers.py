"""Ask for a largest charge, a prediction, a safe distance or a charge table."""

from collections.abc import Callable
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from service.console.dependencies import EVERY, AtSite, station_names
from service.console.models import what_serves
from service.console.view import View
from service.design import charges
from service.design.routes import list_receptors
from service.design.schemas import ChargeTableRequest, MaxChargeRequest, MinDistanceRequest
from service.http.dependencies import CanPredict, Db
from service.predictions.dependencies import run_in_pool, serving_models_for
from service.predictions.operations import predict_one
from service.predictions.schemas import ModelSelector, PredictRequest

router = APIRouter(include_in_schema=False)

Question = Literal["charge", "ppv", "distance", "table"]

_OPERATIONS: dict[Question, tuple[type[ModelSelector], Callable[..., Any]]] = {
    "charge": (MaxChargeRequest, charges.max_charge),
    "ppv": (PredictRequest, predict_one),
    "distance": (MinDistanceRequest, charges.min_distance),
    "table": (ChargeTableRequest, charges.charge_table),
}


@router.get("/sites/{site}/ask/{question}")
async def ask(site: str, question: Question, view: AtSite, caller: CanPredict, db: Db) -> Response:
    asked = answer = None
    if view.form.fields:
        with view.attempt:
            request_type, operation = _OPERATIONS[question]
            asked = view.form.read(request_type, site=site, **_compound_fields(view, question))
            serving = await serving_models_for(view.request, asked)
            answer = await run_in_pool(operation, serving, asked)

    def write() -> Response:
        return view.render(
            "ask.html",
            question=question,
            asked=asked,
            answer=answer,
            model=what_serves(view.site, caller, db).model,
            stations=station_names(site, caller, db),
            receptors=[each.name for each in list_receptors(site, caller, db, EVERY).items],
        )

    return await run_in_threadpool(write)


def _compound_fields(view: View, question: Question) -> dict[str, Any]:
    fields: dict[str, Any] = {"features": view.form.inputs(view.units)}
    if question == "table":
        for name in view.units.length.field("distances"), view.units.speed.field("limits"):
            fields[name] = view.form.numbers(name) or None
    return fields
