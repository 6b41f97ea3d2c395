"""A whole blast against its receptors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from service.core.base import Notice
from service.core.blasting.inversion import round_down
from service.core.blasting.quantities import QuantityName
from service.core.blasting.units import KG_PER_LB, M_PER_FT, to_pounds
from service.core.errors import Refusal
from service.design.blast_schemas import (
    AllowedHole,
    Assessment,
    AssessRequest,
    AtReceptor,
    FailingWindow,
    Window,
)
from service.design.charges import distinct, largest_charges
from service.design.checks import Designer
from service.design.exposure import Exposure, Place, Survey
from service.design.pattern import Pattern, pattern_of
from service.predictions.cases import at_receptor, make_case
from service.predictions.receptors import Receptor
from service.predictions.rules import required, rule_of
from service.predictions.schemas import Conditions, Prediction
from service.predictions.serving_models import ServingModels
from service.predictions.site_facts import SiteFacts
from service.predictions.units import each
from service.sites.plan_schemas import Hole

AT_MAXIMUM = "At the maximum charge: "
"""Opens a warning that is about `max_charge_kg`, and not about the blast as planned."""

_MOST_LISTED = 2_000_000
_MANY_PATHS = 10_000


def assess(serving: ServingModels, request: AssessRequest) -> Assessment:
    """A request that names a stored plan must have been through `pattern.with_plan`."""
    facts, pattern = serving.facts, pattern_of(request)
    survey = Survey.of(facts, _places(facts, request, pattern), request.underground, pattern)
    exposure = Exposure(Designer.chosen(serving, request, survey.cases), survey)
    found = list(_at_receptors(exposure))
    governing = max(found, key=lambda receptor: receptor["share_of_limit"])
    strictest = min(found, key=lambda receptor: receptor["max_charge_kg"])
    by_airblast = governing["governed_by"] == "airblast"
    heaviest_kg, nominal_kg = (
        float(pattern.heaviest_kg.max()),
        pattern.loading.charge_per_delay_kg(),
    )
    return Assessment(
        within_limits=exposure.passes,
        governed_by=governing["governed_by"],
        governing_receptor=governing["name"],
        governing_window=governing["airblast_window"] if by_airblast else governing["window"],
        charge_per_delay_kg=heaviest_kg,
        charge_per_delay_lb=to_pounds(heaviest_kg) if pattern.imperial else None,
        nominal_charge_per_delay_kg=nominal_kg,
        nominal_charge_per_delay_lb=to_pounds(nominal_kg) if pattern.imperial else None,
        max_charge_kg=strictest["max_charge_kg"],
        max_charge_lb=strictest.get("max_charge_lb"),
        receptors=found,
        failing_windows=list(_failing_windows(exposure)),
        holes=list(_allowed_holes(exposure, request.holes)) if request.holes else [],
        warnings=distinct(notice for receptor in found for notice in receptor["warnings"]),
    )


def is_large(serving: ServingModels, request: AssessRequest) -> bool:
    receptors = request.receptors or serving.facts.receptors
    return (len(request.holes) if request.holes else 1) * len(receptors) > _MANY_PATHS


def _places(facts: SiteFacts, request: AssessRequest, pattern: Pattern) -> list[Place]:
    if request.receptor and request.receptors:
        raise Refusal("conflicting_fields", "Send `receptor` or `receptors`, not both.")
    stored = [facts.receptor(request.receptor)] if request.receptor else facts.receptors.values()
    if not (receptors := request.receptors or list(stored)):
        raise Refusal(
            "no_receptors", "Send `receptors`, or store some with PUT /sites/{site}/receptors/NAME."
        )
    name, count = Counter(receptor.name for receptor in receptors).most_common(1)[0]
    if count > 1:
        raise Refusal("repeated_name", f"More than one receptor is called {name!r}.")
    blast = replace(
        make_case(facts, Conditions(features=request.features)), imperial=pattern.imperial
    )

    def place(receptor: Receptor) -> Place:
        rule = required(rule_of(receptor))
        rule.require_readings(facts.profile)
        return Place(receptor.name, at_receptor(facts, blast, receptor), rule)

    return each("receptors", place, receptors, None if request.receptors else lambda at: at.name)


def _at_receptors(exposure: Exposure) -> Iterator[AtReceptor]:
    survey = exposure.survey
    windows, replies = _loudest(exposure, "vibration")
    heard = _loudest(exposure, "airblast") if survey.facts.profile.airblast else None
    allowed = largest_charges(exposure.designer, survey.cases)
    for row, (place, reply, most) in enumerate(zip(survey.places, replies, allowed, strict=True)):
        governs = exposure.checks[exposure.shares[:, row].argmax()]
        share = float(exposure.shares[:, row].max())
        reply["warnings"] += governs.notices
        reply["warnings"] += [
            Notice(code=notice.code, message=AT_MAXIMUM + notice.message)
            for notice in most["warnings"]
            if notice not in reply["warnings"]
        ]
        found: dict[str, Any] = {
            "name": place.name,
            "window": windows[row],
            "within_limits": share <= 1,
            "share_of_limit": share,
            "governed_by": governs.quantity,
            "nearest_hole_m": most["distance_m"],
            "max_charge_kg": most["charge_kg"],
            **reply,
        }
        if heard:
            found |= {name: at for name, at in heard[1][row].items() if name.startswith("airblast")}
            found["airblast_window"] = heard[0][row]
        if "charge_lb" in most:
            found["max_charge_lb"] = most["charge_lb"]
        yield cast(AtReceptor, found)


def _loudest(exposure: Exposure, quantity: QuantityName) -> tuple[list[Window], list[Prediction]]:
    """At each receptor, the window with the highest bound on this quantity, and its forecast."""
    survey, designer = exposure.survey, exposure.designer
    holes = np.full(len(survey.cases), -1)
    for check in exposure.checks:
        if check.quantity == quantity and not check.is_maximum:
            holes[check.rows] = exposure.governing(check.bound, check.rows)[0]
    if len(unlimited := np.flatnonzero(holes < 0)):
        holes[unlimited] = exposure.governing(designer.bound(quantity), unlimited)[0]
    windows = [
        Window(**_window(survey, survey.pattern.windows.heaviest[hole], place, hole))
        for place, hole in enumerate(holes.tolist())
    ]
    fired = [
        replace(case, distance_m=window.distance_m, charge_kg=window.charge_kg)
        for case, window in zip(survey.cases, windows, strict=True)
    ]
    return windows, designer.explain(fired)


def _failing_windows(exposure: Exposure) -> Iterator[FailingWindow]:
    survey, caps = exposure.survey, exposure.caps
    windows = survey.pattern.windows
    tightest = windows.lowest(caps.charge_kg)
    failing = np.flatnonzero(windows.charge_kg > caps.charge_kg[tightest])
    if (windows.stop - windows.first)[failing].sum() > _MOST_LISTED:
        raise Refusal(
            "too_many_overlaps",
            "The blast is over its limits, in windows of too many holes to list. Check that "
            "`time_ms` is in milliseconds, and check the scatter.",
        )
    for window, hole in zip(failing.tolist(), tightest[failing].tolist(), strict=True):
        place, cap_kg = caps.place[hole], caps.charge_kg[hole]
        yield FailingWindow(
            **_window(survey, window, place, hole),
            receptor=survey.places[place].name,
            governed_by=exposure.checks[caps.check[hole]].quantity,
            allowed_kg=round_down(cap_kg),
            allowed_lb=round_down(cap_kg / KG_PER_LB) if survey.cases[place].imperial else None,
        )


def _allowed_holes(exposure: Exposure, holes: Sequence[Hole]) -> Iterator[AllowedHole]:
    pattern = exposure.survey.pattern
    charges = zip(pattern.loading.charge_kg.tolist(), exposure.allowed_kg().tolist(), strict=True)
    for hole, (charge_kg, allowed_kg) in zip(holes, charges, strict=True):
        name = None if hole.id is None else str(hole.id)
        found = AllowedHole(id=name, charge_kg=charge_kg, allowed_kg=allowed_kg)
        if pattern.imperial:
            found["charge_lb"] = hole.charge_lb or round_down(charge_kg / KG_PER_LB)
            is_whole = allowed_kg == charge_kg
            found["allowed_lb"] = (
                found["charge_lb"] if is_whole else round_down(allowed_kg / KG_PER_LB)
            )
        yield found


def _window(survey: Survey, window: int, place: int, hole: int) -> dict[str, Any]:
    """The fields of `Window`, placed at this hole."""
    windows, imperial = survey.pattern.windows, survey.cases[place].imperial
    charge_kg, distance_m = windows.charge_kg.item(window), survey.distance_m.item(place, hole)
    return {
        "start_ms": windows.start_ms.item(window),
        "holes": windows.holes(window),
        "charge_kg": charge_kg,
        "distance_m": distance_m,
        "charge_lb": to_pounds(charge_kg) if imperial else None,
        "distance_ft": distance_m / M_PER_FT if imperial else None,
    }
