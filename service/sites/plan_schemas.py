"""A blast's plan: its holes, and how their times are to be read."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from service.core.base import Notice, Record, Request
from service.core.blasting.delays import WINDOW_MS, Timing
from service.ingest.limits import MAX_HOLES
from service.ingest.uploads import MoreFile
from service.predictions.receptors import Position
from service.predictions.schemas import Features, ImperialField, Name

PLAN_EXAMPLE = {
    "holes": [
        {"id": "A1", "x_m": 0, "y_m": 0, "charge_kg": 60, "time_ms": 0},
        {"id": "A2", "x_m": 4, "y_m": 0, "charge_kg": 60, "time_ms": 25},
    ]
}


class Hole(Position):
    """A hole, or one deck of it. Decks have the same x and y."""

    id: Name | Annotated[int, Field(ge=0, le=10**15)] | None = None
    """What the loading sheet calls it."""
    charge_kg: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """The explosive in this hole. This or `charge_lb` is required."""
    charge_lb: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    time_ms: Annotated[float, Field(ge=-1e9, le=1e9)]
    """When it fires, from the start of the blast."""


Holes = Annotated[list[Hole], Field(min_length=1, max_length=MAX_HOLES, fail_fast=True)]


class Delays(Request):
    """With neither kind of scatter, that of pyrotechnic detonators is assumed: 1% of the firing
    time, but from 0.5 to 5 ms."""

    window_ms: Annotated[float, Field(ge=1, le=10_000)] | None = None
    """Holes that fire less than this apart count as one charge. By default it is 8."""
    scatter_ms: Annotated[float, Field(ge=0, le=1000)] | None = None
    """The standard deviation of every firing time. 0 takes the times as exact."""
    scatter_percent: Annotated[float, Field(ge=0, le=20)] | None = None
    """The same as a percentage of the firing time, such as 0.05 for electronic detonators."""

    def timing(self) -> Timing:
        return Timing(self.window_ms or WINDOW_MS, self.scatter_ms, self.scatter_percent)


class NewPlan(Delays):
    """A blast as it is to be loaded."""

    holes: Holes
    features: Features | None = None
    """Further inputs that do not follow from the holes, such as `burden_m`."""


class PlanFile(Delays, MoreFile):
    """The form fields beside a hole list."""


class PlanSummary(Record):
    blast_id: str
    stored_at: datetime
    n_holes: int
    """Decks of one hole count once."""
    total_charge_kg: float
    charge_per_delay_kg: float
    """The heaviest 8 ms with no scatter. That is how logs count the charge per delay."""
    total_charge_lb: ImperialField = None
    charge_per_delay_lb: ImperialField = None


class Plan(NewPlan, PlanSummary):
    """A stored plan. Holes sent as JSON keep their units, and all else is metric."""

    warnings: list[Notice]
    """What was noticed as it was stored."""
