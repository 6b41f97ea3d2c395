"""Maximum charge, minimum distance and charge tables, all on the upper bound."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from service.core.arrays import Floats
from service.core.base import Notice
from service.core.blasting import inversion
from service.core.blasting.inversion import UpperBound, round_down, round_up
from service.core.blasting.units import KG_PER_LB, M_PER_FT
from service.core.errors import Refusal
from service.core.readings import Inputs
from service.design.checks import Check, Designer
from service.design.schemas import (
    ChargeRow,
    ChargeTable,
    ChargeTableRequest,
    DesignAnswer,
    MaxChargeRequest,
    MinDistanceRequest,
)
from service.predictions.cases import Case, limit_at, placed_case, set_distance
from service.predictions.rules import Rule, overlaid, required, rule_of
from service.predictions.schemas import Levels, Limit, Prediction
from service.predictions.serving_models import ServingModels
from service.predictions.site_facts import SiteFacts
from service.predictions.units import charge_of, each, metric_list

_ROUND_DISTANCES = np.outer(10.0 ** np.arange(5), [1, 1.5, 2, 3, 5, 7]).ravel()
_JUST_BEYOND = 1 + 1e-6
_NO_CHARGE = Notice(
    code="no_charge_allowed", message="Even one gram per delay takes the bound over the limit."
)


def max_charge(serving: ServingModels, request: MaxChargeRequest) -> DesignAnswer:
    facts = serving.facts
    rule, case = required(rule_of(limit_at(facts, request, request))), placed_case(facts, request)
    set_distance(facts, case, request, request.underground)
    cases = [case.under(rule, facts, case.distance_m)]
    (found,) = largest_charges(Designer.chosen(serving, request, cases), cases)
    if rule.standard and (free_kg := rule.standard.unmonitored_charge_kg(case.distance_m)):
        found["unmonitored_charge_kg"] = round_down(free_kg)
        found["unmonitored_charge_lb"] = round_down(free_kg / KG_PER_LB)
    return found


def min_distance(serving: ServingModels, request: MinDistanceRequest) -> DesignAnswer:
    """The distance beyond which the bounds stay within the limits, even ones that step down."""
    facts = serving.facts
    rule, case = required(rule_of(limit_at(facts, request, request))), placed_case(facts, request)
    case.charge_kg = charge_of(request)
    case.imperial |= request.charge_lb is not None
    starts = [
        inversion.LEAST_DISTANCE_M,
        *(_JUST_BEYOND * at for at in rule.steps_m(facts.profile)),
    ]
    bands = [case.under(rule, facts, start) for start in starts]
    designer = Designer.chosen(serving, request, bands)
    reach, governs = _strictest(designer, bands, inversion.min_distance, math.inf)
    # The furthest band whose limits are broken somewhere in it has the answer.
    band = int(np.flatnonzero(reach > np.array([0, *starts[1:]]))[-1])
    distance_m = min(reach[band], [*starts[1:], math.inf][band])
    if distance_m == math.inf:
        raise Refusal("no_answer", "The bound is over the limit even at 100 km. Check the units.")
    case = bands[band].under(rule, facts, round_up(distance_m))
    found = _design_answer(case, case.charge_kg, governs[band], *designer.explain([case]))
    if case.imperial:
        found["distance_ft"] = round_up(distance_m / M_PER_FT)
    return found


def charge_table(serving: ServingModels, request: ChargeTableRequest) -> ChargeTable:
    facts = serving.facts
    rules, shared = _rules(facts, request), placed_case(facts, request)
    shared.imperial |= request.distances_ft is not None or any(rule.imperial for rule in rules)
    distances = metric_list("distances", request.distances_m, request.distances_ft, "ft")
    cases = [
        shared.under(rule, facts, distance_m)
        for distance_m in distances or _usual_distances(facts, shared.imperial)
        for rule in rules
    ]
    found = largest_charges(Designer.chosen(serving, request, cases), cases)
    origin = answered(found)
    return ChargeTable(rows=[_table_row(cell, origin["confidence"]) for cell in found], **origin)


def as_csv(table: ChargeTable) -> str:
    """Each row says where it came from, since a CSV file has nowhere else to."""
    origin = table.model_dump(include={"source", "model_id", "confidence", "bound_method"})
    rows = [origin | row.model_dump() | {"flags": " ".join(row.flags)} for row in table.rows]
    names = list(ChargeRow.model_fields)
    names[names.index("flags") + 1 : 0] = origin
    used = {name for row in rows for name in row}
    text = io.StringIO()
    writer = csv.DictWriter(text, [name for name in dict.fromkeys(names) if name in used])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def largest_charges(designer: Designer, cases: Sequence[Case]) -> list[DesignAnswer]:
    """Every case has a limit."""
    exact, governs = _strictest(designer, cases, inversion.max_charge, 0.0)
    charges = exact.tolist()
    loaded = [
        replace(
            case,
            charge_kg=round_down(charge_kg) or inversion.LEAST_CHARGE_KG,
            notices=case.notices + [_NO_CHARGE] * (charge_kg == 0),
        )
        for case, charge_kg in zip(cases, charges, strict=True)
    ]
    answers = []
    replies = designer.explain(loaded)
    for case, charge_kg, check, reply in zip(cases, charges, governs, replies, strict=True):
        found = _design_answer(case, round_down(charge_kg), check, reply)
        if case.imperial:
            found["charge_lb"] = round_down(charge_kg / KG_PER_LB)
            found["distance_ft"] = round(case.distance_m / M_PER_FT, 9)
        answers.append(found)
    return answers


def answered(replies: Sequence[Levels]) -> dict[str, Any]:
    """The fields of `Answered`, for replies from one predictor."""
    shared = ("source", "model_id", "bound_method", "ppv_kind")
    return {name: replies[0].get(name) for name in shared} | {
        "confidence": min(filter(None, (reply["confidence"] for reply in replies)), default=None),
        "warnings": distinct(notice for reply in replies for notice in reply["warnings"]),
    }


def distinct(notices: Iterable[Notice]) -> list[Notice]:
    return list({notice.message: notice for notice in notices}.values())


def _strictest(
    designer: Designer,
    cases: Sequence[Case],
    invert: Callable[[UpperBound, Inputs, Floats], Floats],
    if_none: float,
) -> tuple[Floats, list[Check]]:
    """For each case, the answer nearest to `if_none` among its checks, and the check behind it."""
    checks, inputs = designer.checks(cases), designer.predictor.inputs(cases)
    answers = np.full((len(checks), len(cases)), np.nan)
    for found, check in zip(answers, checks, strict=True):
        exact = invert(check.bound, inputs.take(check.rows), check.limits)
        found[check.rows] = np.where(np.isnan(exact), if_none, exact)
    governs = (np.nanargmax if if_none else np.nanargmin)(answers, axis=0)
    return answers[governs, np.arange(len(cases))], [checks[at] for at in governs]


def _design_answer(case: Case, charge_kg: float, governs: Check, reply: Prediction) -> DesignAnswer:
    reply["warnings"] += governs.notices
    found = {"charge_kg": charge_kg, "distance_m": case.distance_m, "governed_by": governs.quantity}
    return cast(DesignAnswer, {**found, **reply, **found})


def _table_row(cell: DesignAnswer, confidence: float | None) -> ChargeRow:
    row = {name: cell.get(name) for name in ChargeRow.model_fields}
    row["flags"] = list(dict.fromkeys(notice.code for notice in cell["warnings"]))
    if cell["confidence"] == confidence:
        del row["confidence"]
    if "limit_db" not in cell:
        del row["governed_by"]
    return ChargeRow.model_validate(row)


def _rules(facts: SiteFacts, request: ChargeTableRequest) -> list[Rule]:
    ways = [request.limits_mm_s, request.limits_in_s, request.limits]
    shared = limit_at(facts, request, overlaid(request, Limit()))
    if ways.count(None) == len(ways) and (rule := rule_of(shared)):
        return [rule]
    if ways.count(None) != len(ways) - 1:
        raise Refusal("missing_field", "Send one of `limits_mm_s`, `limits_in_s` and `limits`.")
    limits = [Limit(limit_mm_s=value) for value in request.limits_mm_s or ()]
    limits += [Limit(limit_in_s=value) for value in request.limits_in_s or ()]
    return each(
        "limits", lambda own: required(rule_of(overlaid(own, shared))), request.limits or limits
    )


def _usual_distances(facts: SiteFacts, imperial: bool) -> list[float]:
    """From the round distance at or under the nearest reading to that at or over the furthest."""
    low, high = facts.ranges.get("distance_m", (50, 1000))
    series = _ROUND_DISTANCES * (M_PER_FT if imperial else 1)
    first = max(int(np.searchsorted(series, low, side="right")) - 1, 0)
    return list(series[first : np.searchsorted(series, high) + 1].round(6).tolist())
