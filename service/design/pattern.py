"""The blast of a request, as holes in windows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.blasting.delays import Timing, Windows, find_windows, governing_holes
from service.core.blasting.inversion import UpperBound
from service.core.errors import Refusal
from service.core.readings import Inputs
from service.design.blast_schemas import Firing
from service.predictions.site_facts import SiteFacts
from service.predictions.units import charge_of, coordinates
from service.sites.holes import Loading
from service.sites.plan_schemas import Delays, NewPlan

AnyFiring = TypeVar("AnyFiring", bound=Firing)

# Few enough for their distances to stay in the processor's cache.
_PAIRS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Pattern:
    loading: Loading
    timing: Timing
    is_listed: bool
    """False for a blast given as one position, of whose holes nothing is known."""
    in_feet: bool
    imperial: bool

    @property
    def holes(self) -> Floats:
        return self.loading.holes

    @cached_property
    def windows(self) -> Windows:
        return find_windows(self.loading.time_ms, self.loading.charge_kg, self.timing)

    @cached_property
    def heaviest_kg(self) -> Floats:
        """For each hole, the mass of the heaviest window that it is part of."""
        return self.windows.charge_kg[self.windows.heaviest]

    def features(self, facts: SiteFacts, given: Mapping[str, float]) -> dict[str, float]:
        """Those given, and those of the site's that follow from the holes, whichever is more."""
        derived = self.loading.features(facts.ranges) if self.is_listed else {}
        return dict(given) | {
            name: max(value, given.get(name, 0))
            for name, value in derived.items()
            if name in facts.ranges
        }

    def parts(self, points: int) -> list[Ints]:
        """The numbers of so many points, in parts whose distances from every hole fit in memory."""
        return np.array_split(
            np.arange(points), range(0, points, _PAIRS_AT_ONCE // len(self.holes))
        )[1:]

    def governing(
        self, bound: UpperBound, points: Inputs, distance_m: Floats
    ) -> tuple[Ints, Inputs]:
        """For each point, the hole whose window has the highest bound, and that window's inputs."""

        def fired(point: Ints, at_m: Floats, charge_kg: Floats) -> Inputs:
            return replace(points.take(point), distance_m=at_m, charge_kg=charge_kg)

        hole = governing_holes(distance_m, self.heaviest_kg, lambda *pairs: bound(fired(*pairs)))
        point = np.arange(len(points))
        return hole, fired(point, distance_m[point, hole], self.heaviest_kg[hole])


def pattern_of(firing: Firing) -> Pattern:
    if firing.position and not firing.holes:
        in_feet, in_pounds = firing.position.x_ft is not None, firing.charge_lb is not None
        place, charge_kg = coordinates(firing.position), charge_of(firing)
        loading = Loading(np.array([place]), np.array([charge_kg]), np.zeros(1))
    elif firing.holes and not (firing.position or firing.charge_kg or firing.charge_lb):
        in_feet, in_pounds = firing.holes[0].x_ft is not None, firing.holes[0].charge_lb is not None
        loading = Loading.of(firing.holes)
    else:
        raise Refusal(
            "conflicting_fields" if firing.holes else "missing_field",
            "Send one of `position` with `charge_kg`, `holes` and `blast_id`.",
        )
    return Pattern(loading, firing.timing(), bool(firing.holes), in_feet, in_feet or in_pounds)


def with_plan(firing: AnyFiring, plan: NewPlan) -> AnyFiring:
    """The request, with the plan's holes and whatever else it leaves unset."""
    if firing.holes:
        raise Refusal("conflicting_fields", "Send `holes` or `blast_id`, not both.")
    sent = {name: value for name, value in (firing.features or {}).items() if value is not None}
    has_scatter = (firing.scatter_ms, firing.scatter_percent) != (None, None)
    delays = {name: getattr(firing if has_scatter else plan, name) for name in Delays.model_fields}
    delays["window_ms"] = firing.window_ms or plan.window_ms
    features = (plan.features or {}) | sent
    return firing.model_copy(update=delays | {"holes": plan.holes, "features": features})
