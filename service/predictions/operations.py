"""The one prediction path: decide who answers each case, and say why when it is a fallback."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain

from service.core.base import Notice
from service.core.blasting.limits import USUAL_CONFIDENCE
from service.core.errors import Refusal
from service.metrics import FALLBACKS
from service.predictions.airblast import add_airblast
from service.predictions.cases import Case, blast_case
from service.predictions.predictor import Predictor, confidence_of
from service.predictions.rules import rule_of
from service.predictions.schemas import BatchRequest, ModelSelector, Prediction, PredictRequest
from service.predictions.serving_models import ServingModels
from service.predictions.units import each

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


def case_of(serving: ServingModels, request: PredictRequest) -> Case:
    return blast_case(serving.facts, request, not request.fallback)


def predict_many(serving: ServingModels, request: BatchRequest) -> list[Prediction]:
    facts, strict, shared = serving.facts, not request.fallback, (request, rule_of(request))
    cases = each("blasts", lambda blast: blast_case(facts, blast, strict, shared), request.blasts)
    return predict(serving, request, cases)


def predict(
    serving: ServingModels, selector: ModelSelector, cases: Sequence[Case]
) -> list[Prediction]:
    model = _model_or_objection(serving, selector)
    replies: dict[int, Prediction] = {}
    if isinstance(model, Notice):
        reasons = dict.fromkeys(range(len(cases)), model)
    else:
        replies.update(enumerate(model.predict(selector, cases) if cases else ()))
        reasons = {
            row: fault
            for row, reply in replies.items()
            if (fault := _fault(model, cases[row], reply))
        }
    if reasons:
        stand_in = _fall_back(serving, selector, cases, reasons)
        answers = _usable(stand_in.predict(selector, [cases[row] for row in reasons]))
        replies.update(zip(reasons, answers, strict=True))
    found = list(replies.values())
    add_airblast(serving.facts, selector, cases, found)
    if implausible := serving.facts.implausible:
        for reply in found:
            reply["warnings"].append(implausible)
    return found


def select_predictor(
    serving: ServingModels, selector: ModelSelector, cases: Sequence[Case]
) -> Predictor:
    """Who is to answer a design question. Only a plausible and monotone bound may."""
    if implausible := serving.facts.implausible:
        raise Refusal(implausible.code, implausible.message)
    confidences = {"vibration": confidence_of(selector), "airblast": 0.0}
    for criterion in chain.from_iterable(case.limits.criteria for case in cases if case.limits):
        highest = max(confidences[criterion.quantity], confidence_of(selector, criterion))
        confidences[criterion.quantity] = highest
    # The two-sigma line runs parallel to the median.
    confidence = 0.5 if selector.bound == "two_sigma" else confidences["vibration"]

    def is_monotone(predictor: Predictor) -> bool:
        return predictor.model is None or predictor.model.is_monotone(confidence)

    chosen = _model_or_objection(serving, selector)
    if isinstance(chosen, Predictor) and not is_monotone(chosen):
        chosen = _NOT_MONOTONE
    elif isinstance(chosen, Predictor) and all(map(chosen.lacks, cases)):
        chosen = _needs(chosen.lacks(cases[0]))
    if isinstance(chosen, Notice):
        chosen = _fall_back(serving, selector, cases, dict.fromkeys(range(len(cases)), chosen))
    airblast = serving.facts.profile.airblast if confidences["airblast"] else None
    if not is_monotone(chosen) or (
        airblast and not airblast.law.is_monotone(confidences["airblast"])
    ):
        raise Refusal(
            _NOT_MONOTONE.code,
            "The site's readings are too few for a design answer at this `confidence`: their "
            "bound does not rise steadily with charge. Lower it, or add readings.",
        )
    return chosen


def answer(
    serving: ServingModels, predictor: Predictor, selector: ModelSelector, cases: Sequence[Case]
) -> list[Prediction]:
    """Predictions from the one whom `select_predictor` chose."""
    replies = _usable(predictor.predict(selector, cases))
    add_airblast(serving.facts, selector, cases, replies)
    return replies


def _model_or_objection(serving: ServingModels, selector: ModelSelector) -> Predictor | Notice:
    model = serving.model
    if selector.bound != "two_sigma":
        return model
    if selector.confidence not in (None, USUAL_CONFIDENCE):
        raise Refusal("conflicting_fields", "The `two_sigma` bound takes no `confidence`.")
    return model if isinstance(model, Notice) or model.is_law else _NOT_A_LAW


def _fault(model: Predictor, case: Case, reply: Prediction) -> Notice | None:
    """Why the model's own reply cannot be given."""
    if lacking := model.lacks(case):
        return _needs(lacking)
    if not _is_usable(reply):
        return _NON_POSITIVE
    if not model.is_paper:
        return None
    ppv_mm_s = reply["ppv_mm_s"] / model.vector_ratio(case.limits)
    values = {"distance_m": case.distance_m, "charge_kg": case.charge_kg, "ppv_mm_s": ppv_mm_s}
    inside = all(
        model.ranges[name][0] <= at <= model.ranges[name][1] for name, at in values.items()
    )
    return None if inside else _OUT_OF_RANGE


def _fall_back(
    serving: ServingModels,
    selector: ModelSelector,
    cases: Sequence[Case],
    reasons: Mapping[int, Notice],
) -> Predictor:
    """The stand-in, once each of these cases has been told why it answers."""
    stand_in = serving.fallback
    if not selector.fallback:
        row, reason = next(iter(reasons.items()))
        place = f"blasts.{row}: " if isinstance(selector, BatchRequest) else ""
        raise Refusal(reason.code, f"{place}{reason.message} `fallback` is false.")
    if selector.bound == "two_sigma" and stand_in.model is None:
        raise Refusal(_NOT_A_LAW.code, "A two-sigma line needs a law fitted to a site's readings.")
    for row, reason in reasons.items():
        case = cases[row]
        case.notices = [_stood_in(reason.code, reason.message, stand_in.source), *case.notices]
    for code, count in Counter(reason.code for reason in reasons.values()).items():
        FALLBACKS.labels(code).inc(count)
    return stand_in


@lru_cache(maxsize=256)
def _stood_in(code: str, message: str, source: str) -> Notice:
    return Notice(code=code, message=f"{message} {_STAND_INS[source]} answered.")


@lru_cache(maxsize=256)
def _needs(names: frozenset[str]) -> Notice:
    listed = ", ".join(sorted(names))
    return Notice(code="missing_input", message=f"The model needs these `features`: {listed}.")


def _is_usable(reply: Prediction) -> bool:
    return 0 < reply["ppv_mm_s"] < math.inf and 0 < reply["upper_mm_s"] < math.inf


def _usable(replies: list[Prediction]) -> list[Prediction]:
    if not all(map(_is_usable, replies)):
        raise Refusal(
            "no_answer",
            "The readings give no finite bound here. Lower `confidence`, or add readings.",
        )
    return replies
