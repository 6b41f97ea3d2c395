"""Turn what a caller wrote into metric cases, with the help of what is known of the site."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import NO_STATION, Inputs
from service.ingest.text import fold_name
from service.predictions.features import our_features
from service.predictions.receptors import Receptor
from service.predictions.rules import LIMIT_FIELDS, Limits, Rule, overlaid, rule_of
from service.predictions.schemas import AtDistance, Blast, Conditions, Limit, Placement
from service.predictions.site_facts import SiteFacts
from service.predictions.units import NOWHERE, Xyz, charge_of, coordinates, metric

HEIGHT_IGNORED = Notice(
    code="height_ignored",
    message="Nothing known of the site bears out the difference in height, so the shorter distance "
    "in plan was used. Check the heights, or send `underground` as true to vouch for them.",
)
# Further than this, the two ends are surely on different grids or in different units.
MOST_DISTANCE_M = 1e5

# A distance may be measured to another part of the blast than its position gives.
_MOST_STRETCH = 1.1
_DISTANCE_SHORTENED = Notice(
    code="distance_shortened",
    message="The distance sent is over 10% longer than the positions give, and was cut to that.",
)
_PLACE_FIELDS = frozenset(Placement.model_fields.keys() - Conditions.model_fields.keys())


@dataclass(slots=True)
class Case:
    """One blast at one station."""

    distance_m: float
    charge_kg: float
    station: str
    features: Mapping[str, float]
    limits: Limits | None
    imperial: bool
    """Whether the reply is to have imperial twins."""
    notices: list[Notice]
    """What was noticed in the request itself."""
    blast_at: Xyz = NOWHERE
    station_at: Xyz = NOWHERE
    is_measured: bool = False
    """Whether the distance follows from the positions."""

    def under(self, rule: Rule, facts: SiteFacts, near_m: float, far_m: float = 0) -> Self:
        """This case at the distance `near_m`, with the rule's limits there."""
        limits, imperial = rule.at(facts.profile, near_m, far_m), self.imperial or rule.imperial
        return replace(self, distance_m=near_m, limits=limits, imperial=imperial)


def make_case(facts: SiteFacts, conditions: Conditions, *, strict: bool = True) -> Case:
    """A case that has yet to get its distance, charge and limits.

    `strict` refuses a station that the site does not know.
    """
    notices: list[Notice] = []
    features = our_features(conditions.features, facts, notices) if conditions.features else {}
    name, position = NO_STATION, NOWHERE
    if conditions.station:
        name, position = facts.station(conditions.station, None if strict else notices)
    return Case(1.0, 1.0, name, features, None, False, notices, NOWHERE, position)


def placed_case(facts: SiteFacts, request: Placement, *, strict: bool = True) -> Case:
    """As `make_case`, with the request's receptor and positions."""
    case = make_case(facts, request, strict=strict)
    if request.model_fields_set.isdisjoint(_PLACE_FIELDS):
        return case
    sent = [name for name in _PLACE_FIELDS if getattr(request, name) is not None]
    case.imperial = any(name.endswith("_ft") for name in sent)
    if any(name.startswith("blast_") for name in sent):
        case.blast_at = coordinates(request, "blast_")
    if any(name.startswith("station_") for name in sent):
        if request.receptor:
            raise Refusal("conflicting_fields", "Send `receptor` or its position, not both.")
        case.station_at = coordinates(request, "station_")
    if request.receptor:
        receptor = facts.receptor(request.receptor)
        if case.station and fold_name(case.station) != fold_name(receptor.station or ""):
            raise Refusal("conflicting_fields", "`station` is not that of `receptor`. Send one.")
        case = at_receptor(facts, case, receptor)
    return case


def at_receptor(facts: SiteFacts, case: Case, receptor: Receptor) -> Case:
    return replace(
        case,
        station=facts.station(receptor.station).name if receptor.station else NO_STATION,
        station_at=coordinates(receptor),
        imperial=case.imperial or receptor.x_ft is not None,
    )


def limit_at(facts: SiteFacts, request: Placement, own: Limit) -> Limit:
    """The request's own limits, over those of its receptor."""
    return overlaid(own, facts.receptor(request.receptor)) if request.receptor else own


def set_distance(facts: SiteFacts, case: Case, request: AtDistance, underground: bool) -> None:
    """The distance that was sent, or else that between the positions."""
    case.imperial |= request.distance_ft is not None
    is_located = case.blast_at is not NOWHERE and case.station_at is not NOWHERE
    is_sent = request.distance_m is not None or request.distance_ft is not None
    if not (is_sent or is_located):
        raise Refusal(
            "missing_field",
            "Send `distance_m` or `distance_ft`, or the positions of both the blast and the "
            "station or receptor.",
        )
    if is_sent:
        case.distance_m = metric("distance", request.distance_m, request.distance_ft, "ft")
    if not is_located:
        return
    blast, station = np.array([case.blast_at]), np.array([case.station_at])
    # A distance that was sent bears out the heights, as far as it agrees with them.
    measured_m, doubted = facts.profile.geometry.distances(blast, station, underground or is_sent)
    if not is_sent:
        case.distance_m, case.is_measured = measured_m.item(), True
        case.notices += [HEIGHT_IGNORED] * doubted.item()
        if case.distance_m > MOST_DISTANCE_M:
            raise Refusal("too_far", "The positions are over 100 km apart. Check the coordinates.")
    elif case.distance_m > (longest_m := _MOST_STRETCH * measured_m.item()):
        case.distance_m, case.is_measured = longest_m, True
        case.notices.append(_DISTANCE_SHORTENED)


def blast_case(
    facts: SiteFacts, blast: Blast, strict: bool, shared: tuple[Limit, Rule | None] | None = None
) -> Case:
    """`shared` is a batch's limit, with the rule that it makes by itself."""
    case = placed_case(facts, blast, strict=strict)
    set_distance(facts, case, blast, blast.underground)
    case.charge_kg = charge_of(blast)
    rule = shared[1] if shared else None
    if blast.receptor or not blast.model_fields_set.isdisjoint(LIMIT_FIELDS):
        own = limit_at(facts, blast, blast)
        inherits = shared and not shared[0].model_fields_set.isdisjoint(LIMIT_FIELDS)
        rule = rule_of(overlaid(own, shared[0]) if shared and inherits else own)
    case.limits = rule.at(facts.profile, case.distance_m) if rule else None
    case.imperial |= blast.charge_lb is not None or (rule is not None and rule.imperial)
    return case


def inputs_of(cases: Sequence[Case], features: Iterable[str] = ()) -> Inputs:
    positions = None
    if any(case.blast_at is not NOWHERE or case.station_at is not NOWHERE for case in cases):
        positions = np.array([case.blast_at + case.station_at for case in cases])
    return Inputs(
        np.array([case.distance_m for case in cases]),
        np.array([case.charge_kg for case in cases]),
        np.array([case.station for case in cases], dtype=object),
        {name: np.array([case.features.get(name, np.nan) for case in cases]) for name in features},
        positions,
    )
