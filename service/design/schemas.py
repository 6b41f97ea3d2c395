"""The inverse questions and their answers."""

from typing import Annotated, NotRequired

from pydantic import Field, with_config

from service.core.base import Notice, Record
from service.core.blasting.quantities import QuantityName
from service.db.datasets import PpvKind
from service.predictions.schemas import (
    LEFT_OUT_IF_NONE,
    AirblastLimit,
    AtDistance,
    Distance,
    ImperialField,
    Levels,
    Limit,
    ModelSelector,
    OfCharge,
    Placement,
    Source,
    Velocity,
    example,
)

Distances = Annotated[list[Distance], Field(min_length=1, max_length=500, fail_fast=True)]
Velocities = Annotated[list[Velocity], Field(min_length=1, max_length=20)]


class MaxChargeRequest(Limit, Placement, AtDistance, ModelSelector):
    """How much may be fired per delay at this distance? A limit or a `receptor` is required."""

    model_config = example(site="demo", distance_m=300, limit_mm_s=10)


class MinDistanceRequest(Limit, Placement, OfCharge, ModelSelector):
    """How far away must this charge per delay be? A limit or a `receptor` is required."""

    model_config = example(
        site="demo", charge_kg=120, standard="din4150-dwellings", frequency_hz=20
    )


@with_config(use_attribute_docstrings=True)
class DesignAnswer(Levels):
    """A distance and a charge that keep the upper bound at the limit, and the prediction there."""

    distance_m: float
    """As an answer, rounded up to five significant figures."""
    charge_kg: float
    """Per delay. As an answer, rounded down to five significant figures; 0 if none will do."""
    governed_by: QuantityName
    """The quantity whose limit set the answer."""
    distance_ft: NotRequired[float]
    unmonitored_charge_kg: NotRequired[float]
    """What the standard's scaled-distance rule allows without a seismograph, if it has one."""
    unmonitored_charge_lb: NotRequired[float]


class ChargeTableRequest(AirblastLimit, Placement, ModelSelector):
    """The maximum charge for each distance and limit. An airblast limit here holds beside each."""

    model_config = example(site="demo", distances_m=[200, 400, 800], limits_mm_s=[5, 10, 25])

    distances_m: Distances | None = None
    """By default, round distances that span those measured."""
    distances_ft: Distances | None = None
    """In place of `distances_m`."""
    limits_mm_s: Velocities | None = None
    """One of this, `limits_in_s` and `limits` is required, unless `receptor` or an airblast limit
    is given."""
    limits_in_s: Velocities | None = None
    limits: Annotated[list[Limit], Field(min_length=1, max_length=20)] | None = None
    """Limits of any kind, such as `{"standard": "usbm-drywall", "frequency_hz": 20}`."""


class Answered(Record):
    """Who answered, with which bound."""

    source: Source
    """`model`, or the fallback that answered."""
    model_id: str | None
    confidence: float | None
    """The share of readings expected under the bound. Null if the bound states none. In a
    table whose rows differ, it is the lowest."""
    bound_method: str
    ppv_kind: PpvKind
    warnings: list[Notice]


class ChargeRow(Record):
    distance_m: float
    limit_mm_s: ImperialField = None
    """Left out only where the row has just an airblast limit."""
    charge_kg: float
    """The most per delay, rounded down to five significant figures; 0 if none will do."""
    distance_ft: ImperialField = None
    """With the other imperial twins, if the request used an imperial unit."""
    limit_in_s: ImperialField = None
    charge_lb: ImperialField = None
    flags: list[str]
    """The codes of the table's warnings that apply to this row."""
    frequency_hz: ImperialField = None
    """At which the limit was read, if it depends on frequency."""
    confidence: ImperialField = None
    """Given if it is not the table's."""
    limit_db: ImperialField = None
    governed_by: Annotated[QuantityName | None, LEFT_OUT_IF_NONE] = None
    """Given with `limit_db`."""


class ChargeTable(Answered):
    rows: list[ChargeRow]
    """For each distance in turn, one row for each limit."""
