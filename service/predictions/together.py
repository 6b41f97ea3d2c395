"""Answer single predictions that arrive at the same moment in one call to the model.

A model takes little longer over sixteen rows than over one. Nothing waits for company: a group is
whatever has arrived in one turn of the event loop. Company changes no digit of an answer, as models
multiply with `dot_rows`.
"""

import asyncio
from operator import attrgetter
from typing import NamedTuple

from service.core.arrays import FEW_ROWS
from service.predictions.cases import Case
from service.predictions.operations import case_of, predict
from service.predictions.schemas import ModelSelector, Prediction, PredictRequest
from service.predictions.serving_models import ServingModels

_SELECTION = attrgetter(*ModelSelector.model_fields)


class _Group(NamedTuple):
    serving: ServingModels
    selector: PredictRequest
    cases: list[Case]
    replies: list[asyncio.Future[Prediction | None]]


class Together:
    """The state belongs to the event loop."""

    def __init__(self) -> None:
        self._open: dict[object, _Group] = {}

    async def predict(self, serving: ServingModels, request: PredictRequest) -> Prediction:
        loop, case = asyncio.get_running_loop(), case_of(serving, request)
        key = id(serving), _SELECTION(request)
        group = self._open.get(key)
        if group is None or len(group.cases) == FEW_ROWS:
            group = self._open[key] = _Group(serving, request, [], [])
            loop.call_soon(self._answer, key, group)
        group.cases.append(case)
        group.replies.append(reply := loop.create_future())
        # A failed attempt may have left its notices on the case, so a second one starts afresh.
        return await reply or predict(serving, request, [case_of(serving, request)])[0]

    def _answer(self, key: object, group: _Group) -> None:
        self._open.pop(key, None)
        answers: list[Prediction] | list[None]
        try:
            answers = predict(group.serving, group.selector, group.cases)
        except Exception:
            # Each then asks alone, so that only the request at fault gets the error.
            answers = [None] * len(group.cases)
        for reply, answer in zip(group.replies, answers, strict=True):
            if not reply.cancelled():
                reply.set_result(answer)
