"""Limits: a number, a curve over frequency or bands of distance, and those that are published."""

from bisect import bisect_left
from importlib.resources import files
from operator import itemgetter
from typing import Literal

from pydantic import TypeAdapter

from service.core.base import Record
from service.core.blasting.frequency import ASSUMED_FREQUENCY_HZ
from service.core.blasting.units import KG_PER_LB, M_PER_FT

USUAL_CONFIDENCE = 0.95
NEVER_EXCEED_CONFIDENCE = 0.99
"""For a limit that no blast may pass. Few logs are long enough to vouch for a higher one."""


class LimitCurve(Record):
    """Straight lines between points, and flat outside them."""

    over: Literal["frequency_hz", "distance_m"] = "frequency_hz"
    """The quantity that the value depends on."""
    points: list[tuple[float, float]]
    """Pairs of that quantity and the value. Where the curve steps, the first pair holds."""

    @property
    def needs_frequency(self) -> bool:
        return self.over == "frequency_hz" and len(self.points) > 1

    def at(self, distance_m: float, frequency_hz: float | None = None) -> float:
        # Rounded, so that 300 ft lies on the step at 91.44 m and not a float beyond it.
        x = round(distance_m, 9)
        if self.over == "frequency_hz":
            x = frequency_hz or ASSUMED_FREQUENCY_HZ
        index = bisect_left(self.points, x, key=itemgetter(0))
        if index == 0:
            return self.points[0][1]
        if index == len(self.points):
            return self.points[-1][1]
        (x0, y0), (x1, y1) = self.points[index - 1 : index + 1]
        return y0 + (y1 - y0) * (x - x0) / (x1 - x0)

    def lowest_from(self, frequency_hz: float) -> float:
        """The strictest value at this frequency or above. A permit's curve need not rise."""
        above = [value for at, value in self.points if at >= frequency_hz]
        return min([self.at(0.0, frequency_hz), *above])


class PublishedLimit(Record):
    id: str
    """What to send as `standard`, or for airblast as `airblast_standard`."""
    applies_to: str
    source: str
    edition: str
    second_hand: bool
    """Whether the figures and edition were taken from other publications, not the standard."""
    note: str | None = None
    share_of_blasts: float = 1.0
    """The share of blasts that must keep to it."""
    consecutive_blasts: int | None = None
    """Given if that share must hold in every run of this many blasts."""
    maximum: str | None = None
    """The id of the limit that holds for the remaining blasts. Design answers meet both."""
    confidence: float = USUAL_CONFIDENCE
    """Of the bound that is held to it, unless a request sets its own."""


class AirblastStandard(PublishedLimit):
    """A published airblast limit. A site's own permit overrides it."""

    limit_db: float
    """Linear peak."""


class Standard(PublishedLimit):
    """A published vibration limit. A site's own permit overrides it."""

    quantity: Literal["component", "not_stated"]
    """What is limited. `component` is the largest of the three directions."""
    limit: LimitCurve
    """The limit in mm/s."""
    frequency_range_hz: tuple[float, float] | None = None
    """Where the standard gives a figure. Below, `limit` keeps to a constant displacement, and
    above, to the last figure."""
    airblast: tuple[AirblastStandard, ...] = ()
    """The airblast limits that go with it. They apply only if named as `airblast_standard`."""
    unmonitored_scaled_distance_ft_lb: LimitCurve | None = None
    """The least D/√W, in ft and lb, at which a blast may go without a seismograph."""

    def unmonitored_charge_kg(self, distance_m: float) -> float | None:
        if self.unmonitored_scaled_distance_ft_lb is None:
            return None
        scaled_distance = self.unmonitored_scaled_distance_ft_lb.at(distance_m)
        return (distance_m / M_PER_FT / scaled_distance) ** 2 * KG_PER_LB


STANDARDS = {
    standard.id: standard
    for standard in TypeAdapter(list[Standard]).validate_json(
        files(__package__).joinpath("standards.json").read_bytes()
    )
}
AIRBLAST_STANDARDS = {
    limit.id: limit for standard in STANDARDS.values() for limit in standard.airblast
}
