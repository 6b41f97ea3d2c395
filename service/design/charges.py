"""Maximum charge, minimum distance and charge tables, all on the upper bound."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.blasting import inversion
from service.core.blasting.inversion import UpperBound, round_down, round_up
from service.core.blasting.units import KG_PER_LB, M_PER_FT
from service.core.errors import Refusal
from service.design.schemas import (
    ChargeRow,
    ChargeTable,
    ChargeTableRequest,
    DesignAnswer,
    MaxChargeRequest,
    MinDistanceRequest,
)
from service.predictions.cases import (
    Case,
    Rule,
    charge_of,
    distance_of,
    each,
    make_case,
    metric_list,
    required_rule,
)
from service.predictions.operations import answer, select_predictor
from service.predictions.predictor import Predictor
from service.predictions.schemas import Limit, ModelSelector, Prediction
from service.predictions.serving_models import ServingModels

_ROUND_DISTANCES = np.outer(10.0 ** np.arange(5), [1, 1.5, 2, 3, 5, 7]).ravel()
_CAPPED = Notice(
    code="capped_by_site_law",
    message="Above the largest charge measured, the answer is held to the growth of the site's "
    "USBM law, which here is stricter than the model.",
)
_NO_CHARGE = Notice(
    code="no_charge_allowed", message="Even one gram per delay takes the bound over the limit."
)


def max_charge(serving: ServingModels, request: MaxChargeRequest) -> DesignAnswer:
    rule, distance_m = required_rule(request), distance_of(request)
    case = make_case(request, serving.aliases, rule, request.distance_ft is not None, distance_m)
    ((predictor, _),) = select_predictor(serving, request, [case])
    (found,) = largest_charges(serving, predictor, request, [case])
    if rule.standard and (free_kg := rule.standard.unmonitored_charge_kg(distance_m)):
        found["unmonitored_charge_kg"] = round_down(free_kg)
        found["unmonitored_charge_lb"] = round_down(free_kg / KG_PER_LB)
    return found


def min_distance(serving: ServingModels, request: MinDistanceRequest) -> DesignAnswer:
    """The distance beyond which the bound stays at or under the limit, even one that steps down."""
    rule, imperial = required_rule(request), request.charge_lb is not None
    case = make_case(request, serving.aliases, rule, imperial, charge_kg=charge_of(request))
    ((predictor, _),) = select_predictor(serving, request, [case])
    levels = rule.curve.levels(rule.frequency_hz)
    inputs = predictor.inputs([case] * len(levels))
    reach = inversion.min_distance(_bound(serving, predictor, request), inputs, np.array(levels))
    if np.isnan(reach).any():
        raise Refusal("no_answer", "The bound is over the limit even at 100 km. Check the units.")
    distance_m = max(
        distance
        for distance, level in zip(reach.tolist(), levels, strict=True)
        if rule.at(distance) <= level
    )
    case.distance_m = round_up(distance_m)
    (reply,) = _predictions_at(serving, predictor, request, [case])
    found = _design_answer(case.distance_m, case.charge_kg, reply)
    if case.imperial:
        found["distance_ft"] = round_up(distance_m / M_PER_FT)
    return found


def charge_table(serving: ServingModels, request: ChargeTableRequest) -> ChargeTable:
    rules = _rules(request)
    imperial = request.distances_ft is not None or any(rule.imperial for rule in rules)
    shared = make_case(request, serving.aliases, None, imperial)
    ((predictor, _),) = select_predictor(serving, request, [shared])
    distances = metric_list("distances", request.distances_m, request.distances_ft, "ft")
    cases = [
        replace(shared, distance_m=at, rule=rule, notices=shared.notices + rule.notices)
        for at in distances or _usual_distances(predictor, imperial)
        for rule in rules
    ]
    found = largest_charges(serving, predictor, request, cases)
    columns = ChargeRow.model_fields.keys() & found[0].keys()
    rows = [
        ChargeRow.model_validate(
            {name: cell.get(name) for name in columns}
            | {"flags": list(dict.fromkeys(notice.code for notice in cell["warnings"]))}
        )
        for cell in found
    ]
    return ChargeTable(rows=rows, **answered(found))


def as_csv(table: ChargeTable) -> str:
    """Each row says where it came from, since a CSV file has nowhere else to."""
    origin = table.model_dump(include={"source", "model_id", "confidence", "bound_method"})
    rows = [row.model_dump() | {"flags": " ".join(row.flags)} | origin for row in table.rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def largest_charges(
    serving: ServingModels, predictor: Predictor, selector: ModelSelector, cases: Sequence[Case]
) -> list[DesignAnswer]:
    """Every case has a limit."""
    limits_mm_s = [case.rule.at(case.distance_m) for case in cases if case.rule]
    bound = _bound(serving, predictor, selector)
    exact = inversion.max_charge(bound, predictor.inputs(cases), np.array(limits_mm_s))
    charges = np.nan_to_num(exact).tolist()
    loaded = [
        replace(
            case,
            charge_kg=round_down(charge_kg) or inversion.LEAST_CHARGE_KG,
            notices=case.notices + [_NO_CHARGE] * (charge_kg == 0),
        )
        for case, charge_kg in zip(cases, charges, strict=True)
    ]
    answers = []
    replies = _predictions_at(serving, predictor, selector, loaded)
    for case, charge_kg, reply in zip(cases, charges, replies, strict=True):
        found = _design_answer(case.distance_m, round_down(charge_kg), reply)
        if case.imperial:
            found["charge_lb"] = round_down(charge_kg / KG_PER_LB)
            found["distance_ft"] = round(case.distance_m / M_PER_FT, 9)
        answers.append(found)
    return answers


def answered(replies: Sequence[Prediction]) -> dict[str, Any]:
    """The fields of `Answered`, for replies from one predictor."""
    shared = ("source", "model_id", "confidence", "bound_method", "ppv_kind")
    warnings = distinct(notice for reply in replies for notice in reply["warnings"])
    return {name: replies[0].get(name) for name in shared} | {"warnings": warnings}


def distinct(notices: Iterable[Notice]) -> list[Notice]:
    return list({notice.message: notice for notice in notices}.values())


def _design_answer(distance_m: float, charge_kg: float, reply: Prediction) -> DesignAnswer:
    return cast(DesignAnswer, {"charge_kg": charge_kg, "distance_m": distance_m, **reply})


def _bound(serving: ServingModels, predictor: Predictor, selector: ModelSelector) -> UpperBound:
    upper = partial(predictor.upper, selector)
    if predictor is serving.fallback:
        return upper
    law = partial(serving.fallback.upper, selector)
    return inversion.tied_to_law(upper, law, predictor.ranges["charge_kg"][1])


def _predictions_at(
    serving: ServingModels, predictor: Predictor, selector: ModelSelector, cases: Sequence[Case]
) -> list[Prediction]:
    replies = answer(predictor, selector, cases)
    tied: Floats = _bound(serving, predictor, selector)(predictor.inputs(cases))
    for reply, upper_mm_s in zip(replies, tied.tolist(), strict=True):
        if upper_mm_s > 1.001 * reply["upper_mm_s"]:
            reply["warnings"].append(_CAPPED)
    return replies


def _rules(request: ChargeTableRequest) -> list[Rule]:
    ways = [request.limits_mm_s, request.limits_in_s, request.limits]
    if ways.count(None) != len(ways) - 1:
        raise Refusal("missing_field", "Send one of `limits_mm_s`, `limits_in_s` and `limits`.")
    limits = [Limit(limit_mm_s=value) for value in request.limits_mm_s or ()]
    limits += [Limit(limit_in_s=value) for value in request.limits_in_s or ()]
    return each("limits", required_rule, request.limits or limits)


def _usual_distances(predictor: Predictor, imperial: bool) -> list[float]:
    """From the round distance at or under the nearest reading to that at or over the furthest."""
    low, high = predictor.ranges.get("distance_m", (50, 1000))
    series = _ROUND_DISTANCES * (M_PER_FT if imperial else 1)
    first = max(int(np.searchsorted(series, low, side="right")) - 1, 0)
    return list(series[first : np.searchsorted(series, high) + 1].round(6).tolist())
