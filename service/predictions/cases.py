"""Turn what a caller wrote into metric cases. Units are converted here and nowhere else."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, TypeVar

from service.core.base import Notice
from service.core.blasting.limits import ASSUMED_FREQUENCY_HZ, STANDARDS, LimitCurve, Standard
from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.core.errors import Refusal
from service.core.readings import NO_STATION
from service.predictions.schemas import AtDistance, Blast, Conditions, Limit, OfCharge

Aliases = Mapping[str, tuple[str, float]]
"""Each name that an input goes by, with our name for it and the factor to our unit."""

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_NAMES = 10
_FACTORS = {"ft": M_PER_FT, "lb": KG_PER_LB, "in_s": MM_PER_IN}
_METRIC_UNITS = {"ft": "m", "lb": "kg", "in_s": "mm_s"}
_ASSUMED_FREQUENCY = Notice(
    code="frequency_assumed",
    message="This limit depends on frequency, which the service does not predict, so "
    f"{ASSUMED_FREQUENCY_HZ:g} Hz was assumed. Send `frequency_hz` if you have measured it.",
)


@dataclass(frozen=True, slots=True)
class Rule:
    """A limit, in whichever way it was given."""

    curve: LimitCurve
    frequency_hz: float | None
    on_vector: bool
    imperial: bool = False
    standard: Standard | None = None

    def at(self, distance_m: float) -> float:
        return self.curve.at(distance_m, self.frequency_hz)

    def fixed_at(self, distance_m: float) -> Self:
        return replace(self, curve=LimitCurve(points=[(0.0, self.at(distance_m))]))

    @property
    def notices(self) -> list[Notice]:
        assumed = self.frequency_hz is None and self.curve.needs_frequency
        return [_ASSUMED_FREQUENCY] if assumed else []


@dataclass(slots=True)
class Case:
    """One blast at one station."""

    distance_m: float
    charge_kg: float
    station: str
    features: Mapping[str, float]
    rule: Rule | None
    imperial: bool
    """Whether the reply is to have imperial twins."""
    notices: list[Notice]
    """What was noticed in the request itself."""


def each(field: str, convert: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Convert a list of the request. A refusal names the item at fault."""
    results: list[Result] = []
    try:
        results.extend(map(convert, items))
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{field}.{len(results)}: {refusal.message}") from None
    return results


def metric(name: str, value: float | None, twin: float | None, twin_unit: str) -> float:
    """The one of a quantity's two spellings that was sent, in metric."""
    if twin is None:
        if value is not None:
            return value
    elif value is None:
        return twin * _FACTORS[twin_unit]
    both = f"`{name}_{_METRIC_UNITS[twin_unit]}` or `{name}_{twin_unit}`"
    if twin is None:
        raise Refusal("missing_field", f"Send {both}.")
    raise Refusal("conflicting_fields", f"Send {both}, not both.")


def metric_list(
    name: str, values: list[float] | None, twins: list[float] | None, twin_unit: str
) -> list[float]:
    """As `metric`, for a list that may be left out."""
    if values and twins:
        metric(name, values[0], twins[0], twin_unit)
    return values or [twin * _FACTORS[twin_unit] for twin in twins or ()]


def distance_of(request: AtDistance) -> float:
    return metric("distance", request.distance_m, request.distance_ft, "ft")


def charge_of(request: OfCharge) -> float:
    return metric("charge", request.charge_kg, request.charge_lb, "lb")


def rule_of(limit: Limit) -> Rule | None:
    ways = (limit.limit_mm_s, limit.limit_in_s, limit.standard, limit.limit_curve)
    if (unused := ways.count(None)) == len(ways):
        return None
    if unused < len(ways) - 1:
        raise Refusal(
            "conflicting_fields",
            "Send only one of `limit_mm_s`, `limit_in_s`, `standard` and `limit_curve`.",
        )
    on_vector = limit.limit_kind == "vector"
    if limit.standard:
        standard = STANDARDS[limit.standard]
        return Rule(standard.limit, limit.frequency_hz, on_vector, standard=standard)
    if limit.limit_curve:
        corners = [(at.frequency_hz, at.limit_mm_s, at.limit_in_s) for at in limit.limit_curve]
    else:
        corners = [(0.0, limit.limit_mm_s, limit.limit_in_s)]
    points = [(hz, metric("limit", mm_s, in_s, "in_s")) for hz, mm_s, in_s in corners]
    if any(first[0] > second[0] for first, second in pairwise(points)):
        raise Refusal("unordered_curve", "List `limit_curve` from the lowest frequency up.")
    return Rule(LimitCurve(points=points), limit.frequency_hz, on_vector, corners[0][2] is not None)


def required_rule(limit: Limit) -> Rule:
    if rule := rule_of(limit):
        return rule
    raise Refusal(
        "missing_field", "Send a limit: `limit_mm_s`, `limit_in_s`, `standard` or `limit_curve`."
    )


def make_case(
    conditions: Conditions,
    aliases: Aliases | None,
    rule: Rule | None,
    imperial: bool,
    distance_m: float = 1.0,
    charge_kg: float = 1.0,
) -> Case:
    """A design question leaves out the distance or the charge, to fill it in later."""
    notices = rule.notices if rule else []
    features = _our_names(conditions.features, aliases, notices) if conditions.features else {}
    imperial = imperial or (rule is not None and rule.imperial)
    station = conditions.station or NO_STATION
    return Case(distance_m, charge_kg, station, features, rule, imperial, notices)


def blast_case(blast: Blast, aliases: Aliases | None, shared: Rule | None = None) -> Case:
    imperial = blast.distance_ft is not None or blast.charge_lb is not None
    rule = rule_of(blast) or shared
    return make_case(blast, aliases, rule, imperial, distance_of(blast), charge_of(blast))


def _our_names(
    given: Mapping[str, float], aliases: Aliases | None, notices: list[Notice]
) -> dict[str, float]:
    """Generic constants have no dataset and so no `aliases`: to them no name is a mistake."""
    features: dict[str, float] = {}
    if aliases is None:
        return features
    unknown = []
    for name, value in given.items():
        if name not in aliases:
            unknown.append(name)
            continue
        ours, factor = aliases[name]
        if ours in features:
            raise Refusal("conflicting_fields", f"`features` has {ours} twice, under two names.")
        features[ours] = value * factor
    if unknown:
        listed = ", ".join(unknown[:_MOST_NAMES]) + (" and more" if unknown[_MOST_NAMES:] else "")
        message = f"Ignored, as the dataset has no input of that name: {listed}."
        notices.append(Notice(code="unknown_input", message=message))
    return features
