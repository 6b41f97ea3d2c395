"""A whole blast against its receptors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from service.core.base import Notice
from service.core.blasting.units import KG_PER_LB, M_PER_FT
from service.core.errors import Refusal
from service.design.blast_schemas import Assessment, AssessRequest, AtReceptor, Receptor, Window
from service.design.charges import distinct, largest_charges
from service.design.pattern import Pattern, coordinates, pattern_of
from service.predictions.cases import Case, Rule, each, make_case, required_rule
from service.predictions.operations import answer, select_predictor
from service.predictions.predictor import Predictor
from service.predictions.schemas import Conditions
from service.predictions.serving_models import ServingModels

# Further than this, a receptor is surely on another grid or in other units than the blast.
_MOST_DISTANCE_M = 1e5


@dataclass(frozen=True, slots=True)
class _Place:
    name: str
    position: tuple[float, float, float]
    rule: Rule
    case: Case


def assess(
    serving: ServingModels, request: AssessRequest, receptors: Sequence[Receptor]
) -> Assessment:
    if not receptors:
        raise Refusal(
            "no_receptors", "Send `receptors`, or store some with PUT /sites/{site}/receptors/NAME."
        )
    name, count = Counter(receptor.name for receptor in receptors).most_common(1)[0]
    if count > 1:
        raise Refusal("repeated_name", f"More than one receptor is called {name!r}.")
    pattern = pattern_of(request)

    def place(receptor: Receptor) -> _Place:
        rule = required_rule(receptor)
        conditions = Conditions(station=receptor.station, features=request.features)
        imperial = pattern.imperial or receptor.x_ft is not None
        case = make_case(conditions, serving.aliases, rule, imperial)
        return _Place(receptor.name, coordinates(receptor), rule, case)

    places = each("receptors", place, receptors)
    # The receptors share the blast's features, so one predictor answers for all.
    ((predictor, _),) = select_predictor(serving, request, [place.case for place in places])
    found = list(_at_receptors(serving, predictor, request, pattern, places))
    governing = max(found, key=lambda receptor: receptor["share_of_limit"])
    strictest = min(found, key=lambda receptor: receptor["max_charge_kg"])
    heaviest_kg = float(pattern.windows.charge_kg.max())
    return Assessment(
        governing_receptor=governing["name"],
        governing_window=governing["window"],
        charge_per_delay_kg=heaviest_kg,
        charge_per_delay_lb=_pounds(heaviest_kg) if pattern.imperial else None,
        max_charge_kg=strictest["max_charge_kg"],
        max_charge_lb=strictest.get("max_charge_lb"),
        receptors=found,
        warnings=distinct(notice for receptor in found for notice in receptor["warnings"]),
    )


def _at_receptors(
    serving: ServingModels,
    predictor: Predictor,
    request: AssessRequest,
    pattern: Pattern,
    places: Sequence[_Place],
) -> Iterator[AtReceptor]:
    points = np.array([place.position for place in places])
    inputs = predictor.inputs([place.case for place in places])
    governing = pattern.governing(predictor, request, points, inputs)
    if governing.distance_m.max() > _MOST_DISTANCE_M:
        name = places[int(governing.distance_m.argmax())].name
        raise Refusal(
            "too_far", f"Receptor {name!r} is over 100 km from the blast. Check its coordinates."
        )
    windows, fired, nearest = [], [], []
    for place, hole, distance_m, nearest_m in zip(
        places,
        governing.hole.tolist(),
        governing.distance_m.tolist(),
        governing.nearest_m.tolist(),
        strict=True,
    ):
        # A limit that depends on distance goes by the edge of the blast, whichever window governs.
        case = replace(place.case, rule=place.rule.fixed_at(nearest_m))
        windows.append(_window(pattern, hole, distance_m, case.imperial))
        fired.append(replace(case, distance_m=distance_m, charge_kg=windows[-1].charge_kg))
        nearest.append(replace(case, distance_m=nearest_m))
    replies = answer(predictor, request, fired)
    allowed = largest_charges(serving, predictor, request, nearest)
    for place, window, reply, most in zip(places, windows, replies, allowed, strict=True):
        reply["warnings"] += [
            Notice(code=notice.code, message=f"At the maximum charge: {notice.message}")
            for notice in most["warnings"]
            if notice not in reply["warnings"]
        ]
        found = {
            "name": place.name,
            "window": window,
            "share_of_limit": reply["upper_mm_s"] / reply["limit_mm_s"],
            "nearest_hole_m": most["distance_m"],
            "max_charge_kg": most["charge_kg"],
            **reply,
        }
        if "charge_lb" in most:
            found["max_charge_lb"] = most["charge_lb"]
        yield cast(AtReceptor, found)


def _window(pattern: Pattern, hole: int, distance_m: float, imperial: bool) -> Window:
    charge_kg = float(pattern.windows.charge_kg[hole])
    return Window(
        start_ms=pattern.windows.start_ms[hole],
        holes=pattern.windows.holes(hole),
        charge_kg=charge_kg,
        distance_m=distance_m,
        charge_lb=_pounds(charge_kg) if imperial else None,
        distance_ft=distance_m / M_PER_FT if imperial else None,
    )


def _pounds(charge_kg: float) -> float:
    # Masses were summed in milligrams, so further decimals are noise.
    return round(charge_kg / KG_PER_LB, 4)
