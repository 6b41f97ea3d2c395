"""What a pattern of holes gives at a set of places, and the charges that they would allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.blasting.allowance import lighten, lower_caps
from service.core.blasting.inversion import UpperBound
from service.core.errors import Refusal
from service.core.readings import Inputs
from service.design.checks import Check, Designer
from service.design.pattern import Pattern
from service.predictions.cases import HEIGHT_IGNORED, MOST_DISTANCE_M, Case
from service.predictions.rules import Rule
from service.predictions.site_facts import SiteFacts
from service.predictions.units import Xyz

# Lightening changes inputs such as the total charge, which may raise the bound a little. Each
# further round therefore aims this much lower, so that the rounds end, at worst with no charge.
_MARGINS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.0)
# A doubted height that would change the distance by less than this is not worth a warning.
_NOTABLE_STRETCH = 1.01


class Place(NamedTuple):
    name: str
    case: Case
    rule: Rule


@dataclass(frozen=True, slots=True)
class Survey:
    """A pattern as seen from each place."""

    facts: SiteFacts
    places: Sequence[Place]
    underground: bool
    pattern: Pattern
    distance_m: Floats
    """A row for each place and a column for each hole."""
    cases: list[Case]
    """Each at its nearest hole, by which a limit that depends on distance goes."""

    @classmethod
    def of(
        cls, facts: SiteFacts, places: Sequence[Place], underground: bool, pattern: Pattern
    ) -> Self:
        distance_m, cases = np.empty((len(places), len(pattern.holes))), []
        features = pattern.features(facts, places[0].case.features)
        for row, (name, case, rule) in zip(distance_m, places, strict=True):
            position = np.array(case.station_at)
            row[:], doubted = facts.profile.geometry.distances(pattern.holes, position, underground)
            if row.max() > MOST_DISTANCE_M:
                raise Refusal(
                    "too_far",
                    f"Receptor {name!r} is over 100 km from the blast. Check its coordinates.",
                )
            rise = pattern.holes[doubted, 2] - position[2]
            is_notable = (np.hypot(row[doubted], rise) > _NOTABLE_STRETCH * row[doubted]).any()
            placed = replace(
                case.under(rule, facts, float(row.min()), float(row.max())),
                features=features,
                blast_at=cast(Xyz, tuple(pattern.holes[row.argmin()].tolist())),
                notices=case.notices + [HEIGHT_IGNORED] * bool(is_notable),
            )
            cases.append(placed)
        return cls(facts, places, underground, pattern, distance_m, cases)

    def reloaded(self, charge_kg: Floats) -> Self:
        pattern = replace(self.pattern, loading=self.pattern.loading.reloaded(charge_kg))
        return self.of(self.facts, self.places, self.underground, pattern)


class Caps(NamedTuple):
    """For each hole, the most per delay at its place, and the check and place that set it."""

    charge_kg: Floats
    check: Ints
    place: Ints


@dataclass(frozen=True)
class Exposure:
    designer: Designer
    survey: Survey

    @cached_property
    def checks(self) -> list[Check]:
        return self.designer.checks(self.survey.cases)

    @cached_property
    def shares(self) -> Floats:
        """The highest bound over the limit: a row for each check, and 0 at a place outside it."""
        shares = np.zeros((len(self.checks), len(self._inputs)))
        for share, check in zip(shares, self.checks, strict=True):
            share[check.rows] = self.governing(check.bound, check.rows)[1] / check.limits
        return shares

    @property
    def passes(self) -> bool:
        return bool(self.shares.max() <= 1)

    def governing(self, bound: UpperBound, rows: Ints) -> tuple[Ints, Floats]:
        """At each of these places, the hole whose window has the highest bound, and that bound."""
        holes, levels = [], []
        for part in self.survey.pattern.parts(len(rows)):
            inputs, distance_m = self._inputs.take(rows[part]), self.survey.distance_m[rows[part]]
            hole, fired = self.survey.pattern.governing(bound, inputs, distance_m)
            holes.append(hole)
            levels.append(bound(fired))
        return np.concatenate(holes), np.concatenate(levels)

    @cached_property
    def caps(self) -> Caps:
        """A cap is sought only where it is under the hole's heaviest window."""
        caps_kg = self.survey.pattern.heaviest_kg
        by_check, by_place = np.full((2, len(caps_kg)), -1)
        for index, rows, limits in self._failures():
            inputs, distance_m = self._inputs.take(rows), self.survey.distance_m[rows]
            caps_kg, by = lower_caps(caps_kg, self.checks[index].bound, inputs, limits, distance_m)
            by_check[by >= 0], by_place[by >= 0] = index, rows[by[by >= 0]]
        return Caps(caps_kg, by_check, by_place)

    def allowed_kg(self) -> Floats:
        """Charges with which the blast passes. They are assessed in their turn, to be sure."""
        allowed_kg, exposure = self.survey.pattern.loading.charge_kg.copy(), self
        for margin in _MARGINS:
            if exposure.passes:
                return allowed_kg
            pattern, caps = exposure.survey.pattern, exposure.caps
            caps_kg = np.where(caps.check < 0, 1, 1 - margin) * caps.charge_kg
            allowed_kg[allowed_kg > 0] = lighten(
                pattern.windows, pattern.loading.charge_kg, caps_kg
            )
            if not allowed_kg.any():
                break
            exposure = Exposure(self.designer, self.survey.reloaded(allowed_kg))
        return allowed_kg if exposure.passes else 0 * allowed_kg

    @cached_property
    def _inputs(self) -> Inputs:
        return self.designer.predictor.inputs(self.survey.cases)

    def _failures(self) -> Iterator[tuple[int, Ints, Floats]]:
        """Each check's number, with places at which it fails and their limits."""
        for index, check in enumerate(self.checks):
            failing = np.flatnonzero(self.shares[index, check.rows] > 1)
            for part in self.survey.pattern.parts(len(failing)):
                yield index, check.rows[failing[part]], check.limits[failing[part]]
