"""A request's limits, and what they come to at one place of one site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from service.core.base import Notice
from service.core.blasting.limits import (
    AIRBLAST_STANDARDS,
    NEVER_EXCEED_CONFIDENCE,
    STANDARDS,
    USUAL_CONFIDENCE,
    AirblastStandard,
    LimitCurve,
    PublishedLimit,
    Standard,
)
from service.core.blasting.quantities import QuantityName
from service.core.errors import Refusal
from service.core.profile import Profile
from service.predictions.schemas import AirblastLimit, Limit
from service.predictions.units import metric

LIMIT_FIELDS = frozenset(Limit.model_fields)
_WAYS = (("limit_mm_s", "limit_in_s", "standard", "limit_curve"), tuple(AirblastLimit.model_fields))


class Criterion(NamedTuple):
    """A level that one quantity's upper bound must not pass."""

    quantity: QuantityName
    level: float
    """In mm/s or dB."""
    confidence: float
    """Of that bound, unless the request sets its own."""
    is_maximum: bool = False
    """Whether it is a standard's second tier, which holds for the blasts that pass the first."""


class Limits(NamedTuple):
    vibration: Criterion | None
    airblast: Criterion | None
    maxima: list[Criterion]
    frequency_hz: float | None
    """At which the vibration limit was read, if it depends on frequency."""
    vector_ratio: float | None
    """From the largest component to the vector sum, if the limit is on that."""
    notices: list[Notice]

    @property
    def criteria(self) -> list[Criterion]:
        return [*filter(None, (self.vibration, self.airblast)), *self.maxima]


@dataclass(frozen=True, slots=True)
class Rule:
    """Limits on one quantity or both, in whichever way they were given."""

    curve: LimitCurve | None
    limit_db: float | None
    standard: Standard | None
    airblast_standard: AirblastStandard | None
    frequency_hz: float | None
    on_vector: bool
    never_exceed: bool
    imperial: bool

    def at(self, profile: Profile, near_m: float, far_m: float | None = None) -> Limits:
        """The limits at a distance, or for a blast that reaches from `near_m` to `far_m`."""
        vibration = airblast = frequency_hz = None
        maxima: list[Criterion] = []
        notices: list[Notice] = []
        if self.curve:
            if self.curve.needs_frequency:
                frequency_hz, notices = self._frequency(profile, near_m, far_m or near_m)
            if frequency_hz and not self.frequency_hz:
                level = self.curve.lowest_from(frequency_hz)
            else:
                level = self.curve.at(near_m, frequency_hz)
            vibration = Criterion("vibration", level, self._confidence(self.standard))
        if self.standard and self.standard.maximum:
            most = STANDARDS[self.standard.maximum]
            maxima.append(Criterion("vibration", most.limit.at(near_m), most.confidence, True))
        if self.limit_db:
            self.require_readings(profile)
            confidence = self._confidence(self.airblast_standard)
            airblast = Criterion("airblast", self.limit_db, confidence)
        if self.airblast_standard and self.airblast_standard.maximum:
            loudest = AIRBLAST_STANDARDS[self.airblast_standard.maximum]
            maxima.append(Criterion("airblast", loudest.limit_db, loudest.confidence, True))
        vector_ratio = profile.vector_ratio if self.on_vector and self.curve else None
        return Limits(vibration, airblast, maxima, frequency_hz, vector_ratio, notices)

    def require_readings(self, profile: Profile) -> None:
        if self.limit_db and profile.airblast is None:
            raise Refusal(
                "no_airblast_readings",
                "An airblast limit needs the site's own airblast readings, and it has none.",
            )

    def steps_m(self, profile: Profile) -> Sequence[float]:
        """The distances just beyond which the limits may change, in order."""
        if self.curve and self.curve.over == "distance_m":
            return sorted({at for at, _ in self.curve.points})
        by_site = self.curve and self.curve.needs_frequency and not self.frequency_hz
        return profile.frequencies.up_to_m if by_site else []

    def _confidence(self, published: PublishedLimit | None) -> float:
        if self.never_exceed:
            return NEVER_EXCEED_CONFIDENCE
        return published.confidence if published else USUAL_CONFIDENCE

    def _frequency(
        self, profile: Profile, near_m: float, far_m: float
    ) -> tuple[float, list[Notice]]:
        frequency_hz, notices = self.frequency_hz, []
        if frequency_hz is None:
            frequency_hz, is_measured = profile.frequencies.lowest(near_m, far_m)
            notices.append(_frequency_notice(frequency_hz, is_measured))
        if self.standard and (covered := self.standard.frequency_range_hz):
            low, high = covered
            if not low <= frequency_hz <= high:
                notices.append(_outside_notice(self.standard.source, low, high, frequency_hz < low))
        return frequency_hz, notices


def rule_of(limit: Limit) -> Rule | None:
    sent = vars(limit)
    counts = [sum(sent[name] is not None for name in ways) for ways in _WAYS]
    if not any(counts):
        return None
    if max(counts) > 1:
        *others, last = (f"`{name}`" for name in _WAYS[counts.index(max(counts))])
        raise Refusal("conflicting_fields", f"Send only one of {', '.join(others)} and {last}.")
    standard = STANDARDS.get(limit.standard or "")
    airblast_standard = AIRBLAST_STANDARDS.get(limit.airblast_standard or "")
    first = limit.limit_curve[0] if limit.limit_curve else limit
    return Rule(
        curve=standard.limit if standard else _own_curve(limit) if counts[0] else None,
        limit_db=airblast_standard.limit_db if airblast_standard else limit.limit_db,
        standard=standard,
        airblast_standard=airblast_standard,
        frequency_hz=limit.frequency_hz,
        on_vector=limit.limit_kind == "vector",
        never_exceed=limit.never_exceed,
        imperial=first.limit_in_s is not None,
    )


def required(rule: Rule | None) -> Rule:
    if rule is None:
        raise Refusal(
            "missing_field",
            "Send a limit: `limit_mm_s`, `limit_in_s`, `standard`, `limit_curve`, `limit_db` or "
            "`airblast_standard`.",
        )
    return rule


def overlaid(own: AirblastLimit, under: AirblastLimit) -> Limit:
    """What `own` sets, and `under` for the rest. A quantity's limit is replaced whole."""
    above, below = _settings(own), _settings(under)
    for ways in _WAYS:
        if not above.keys().isdisjoint(ways):
            below = {name: value for name, value in below.items() if name not in ways}
    return Limit.model_validate(below | above)


def _settings(limit: AirblastLimit) -> dict[str, object]:
    return limit.model_dump(include=set(LIMIT_FIELDS), exclude_defaults=True)


def _own_curve(limit: Limit) -> LimitCurve:
    if limit.limit_curve:
        corners = [(at.frequency_hz, at.limit_mm_s, at.limit_in_s) for at in limit.limit_curve]
    else:
        corners = [(0.0, limit.limit_mm_s, limit.limit_in_s)]
    points = [(hz, metric("limit", mm_s, in_s, "in_s")) for hz, mm_s, in_s in corners]
    if any(first[0] > second[0] for first, second in pairwise(points)):
        raise Refusal("unordered_curve", "List `limit_curve` from the lowest frequency up.")
    return LimitCurve(points=points)


@lru_cache(maxsize=256)
def _frequency_notice(frequency_hz: float, is_measured: bool) -> Notice:
    opening = "This limit depends on frequency"
    if is_measured:
        return Notice(
            code="frequency_from_readings",
            message=f"{opening}, and was read at {frequency_hz:.3g} Hz: about 95% of the site's "
            "readings at like distances lie above that.",
        )
    return Notice(
        code="frequency_assumed",
        message=f"{opening}, and the site has too few readings of it this far out, so "
        f"{frequency_hz:.3g} Hz was assumed. Send `frequency_hz` if you have measured it.",
    )


@lru_cache(maxsize=64)
def _outside_notice(source: str, low_hz: float, high_hz: float, is_below: bool) -> Notice:
    used = "Below, a stricter limit on displacement" if is_below else "Above, its last figure"
    message = f"{source} gives this limit from {low_hz:g} to {high_hz:g} Hz. {used} was used."
    return Notice(code="outside_standard", message=message)
