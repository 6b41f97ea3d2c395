"""The one prediction path: decide who answers each case, and say why when it is a fallback."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.models.forecast import DEFAULT_CONFIDENCE
from service.metrics import FALLBACKS
from service.predictions.cases import Case, blast_case, each, rule_of
from service.predictions.predictor import Predictor
from service.predictions.schemas import BatchRequest, ModelSelector, Prediction, PredictRequest
from service.predictions.serving_models import ServingModels

_NOT_A_LAW = Notice(
    code="two_sigma_needs_law", message="Only a law has a two-sigma line, and the model is not one."
)
_NOT_MONOTONE = Notice(
    code="not_monotone",
    message="The model's bound does not always rise with charge and fall with distance, so it "
    "cannot answer a design question.",
)
_NON_POSITIVE = Notice(code="non_positive", message="The model gave no positive, finite PPV.")
_OUT_OF_RANGE = Notice(
    code="out_of_range",
    message="A `paper` model is trusted only within the distances, charges and PPV it was "
    "trained on.",
)
_STAND_INS = {"site_usbm": "The site's USBM law", "generic_usbm": "The generic law"}


def predict_one(serving: ServingModels, request: PredictRequest) -> Prediction:
    return predict(serving, request, [blast_case(request, serving.aliases)])[0]


def predict_many(serving: ServingModels, request: BatchRequest) -> list[Prediction]:
    shared = rule_of(request)
    cases = each("blasts", lambda blast: blast_case(blast, serving.aliases, shared), request.blasts)
    return predict(serving, request, cases)


def predict(
    serving: ServingModels, selector: ModelSelector, cases: Sequence[Case]
) -> list[Prediction]:
    reasons = _objections(serving, selector, cases, inverting=False)
    replies: dict[int, Prediction] = {}
    if isinstance(model := serving.model, Predictor):
        rows = [row for row, reason in enumerate(reasons) if reason is None]
        asked = cases if len(rows) == len(cases) else [cases[row] for row in rows]
        for row, reply in zip(rows, model.predict(selector, asked) if rows else (), strict=True):
            replies[row] = reply
            if not _is_usable(reply):
                reasons[row] = _NON_POSITIVE
            elif model.is_paper and not _is_in_range(model, cases[row], reply):
                reasons[row] = _OUT_OF_RANGE
    if any(reasons):
        rows = _fall_back(serving, selector, cases, reasons)
        answers = answer(serving.fallback, selector, [cases[row] for row in rows])
        replies.update(zip(rows, answers, strict=True))
    return [replies[row] for row in range(len(cases))]


def answer(
    predictor: Predictor, selector: ModelSelector, cases: Sequence[Case]
) -> list[Prediction]:
    """Predictions from one who has no stand-in."""
    replies = predictor.predict(selector, cases)
    if not all(map(_is_usable, replies)):
        raise Refusal(
            "no_answer",
            "The readings give no finite bound here. Lower `confidence`, or add readings.",
        )
    return replies


def select_predictor(
    serving: ServingModels, selector: ModelSelector, cases: Sequence[Case]
) -> Iterator[tuple[Predictor, list[int]]]:
    """Who is to answer which cases of a design question. Only a monotone bound may."""
    reasons = _objections(serving, selector, cases, inverting=True)
    if isinstance(serving.model, Predictor) and None in reasons:
        yield serving.model, [row for row, reason in enumerate(reasons) if reason is None]
    if any(reasons):
        rows = _fall_back(serving, selector, cases, reasons)
        if not is_monotone(serving.fallback, selector):
            raise Refusal(
                _NOT_MONOTONE.code,
                "The site's readings are too few for a design answer at this `confidence`: their "
                "bound does not rise steadily with charge. Lower it, or add readings.",
            )
        yield serving.fallback, rows


def is_monotone(predictor: Predictor, selector: ModelSelector) -> bool:
    # The two-sigma line runs parallel to the median.
    confidence = 0.5 if selector.bound == "two_sigma" else selector.confidence
    return predictor.model is None or predictor.model.is_monotone(confidence)


def _objections(
    serving: ServingModels, selector: ModelSelector, cases: Sequence[Case], *, inverting: bool
) -> list[Notice | None]:
    """For each case, why the model cannot be asked."""
    if selector.bound == "two_sigma" and selector.confidence != DEFAULT_CONFIDENCE:
        raise Refusal("conflicting_fields", "The `two_sigma` bound takes no `confidence`.")
    model = serving.model
    if isinstance(model, Notice):
        return [model] * len(cases)
    if selector.bound == "two_sigma" and not model.is_law:
        return [_NOT_A_LAW] * len(cases)
    if inverting and not is_monotone(model, selector):
        return [_NOT_MONOTONE] * len(cases)
    needed = model.features
    return [
        None if case.features.keys() >= needed else _missing(needed.difference(case.features))
        for case in cases
    ]


def _fall_back(
    serving: ServingModels,
    selector: ModelSelector,
    cases: Sequence[Case],
    reasons: Sequence[Notice | None],
) -> list[int]:
    """Note on each case that has a reason why the fallback answers it, and give their rows."""
    found = {row: reason for row, reason in enumerate(reasons) if reason}
    if not selector.fallback:
        row, reason = next(iter(found.items()))
        place = f"blasts.{row}: " if isinstance(selector, BatchRequest) else ""
        raise Refusal(reason.code, f"{place}{reason.message} `fallback` is false.")
    if selector.bound == "two_sigma" and serving.fallback.model is None:
        raise Refusal(_NOT_A_LAW.code, "A two-sigma line needs a law fitted to a site's readings.")
    for row, reason in found.items():
        cases[row].notices.insert(
            0, _stood_in(reason.code, reason.message, serving.fallback.source)
        )
    for code, count in Counter(reason.code for reason in found.values()).items():
        FALLBACKS.labels(code).inc(count)
    return list(found)


@lru_cache(maxsize=256)
def _stood_in(code: str, message: str, source: str) -> Notice:
    return Notice(code=code, message=f"{message} {_STAND_INS[source]} answered.")


@lru_cache(maxsize=256)
def _missing(names: frozenset[str]) -> Notice:
    listed = ", ".join(sorted(names))
    return Notice(code="missing_input", message=f"The model needs these `features`: {listed}.")


def _is_usable(reply: Prediction) -> bool:
    return 0 < reply["ppv_mm_s"] < math.inf and 0 < reply["upper_mm_s"] < math.inf


def _is_in_range(model: Predictor, case: Case, reply: Prediction) -> bool:
    values = (
        ("distance_m", case.distance_m),
        ("charge_kg", case.charge_kg),
        ("ppv_mm_s", reply["ppv_mm_s"]),
    )
    return all(model.ranges[name][0] <= value <= model.ranges[name][1] for name, value in values)
