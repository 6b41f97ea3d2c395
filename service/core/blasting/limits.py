"""Vibration limits: a number, a curve over frequency, or bands of distance."""

from bisect import bisect_left
from importlib.resources import files
from operator import itemgetter
from typing import Literal

from pydantic import TypeAdapter

from service.core.base import Record
from service.core.blasting.units import KG_PER_LB, M_PER_FT

# The service predicts no frequency. Limits rise with it, and blasts seldom come in lower than this.
ASSUMED_FREQUENCY_HZ = 4.0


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

    def levels(self, frequency_hz: float | None) -> list[float]:
        """Every value that the curve takes at this frequency, over all distances."""
        if self.over == "frequency_hz":
            return [self.at(0.0, frequency_hz)]
        return sorted({value for _, value in self.points})


class Standard(Record):
    """A published vibration limit. A site's own permit overrides it."""

    id: str
    """What to send as `standard`."""
    applies_to: str
    source: str
    edition: str
    quantity: Literal["component", "not_stated"]
    """What is limited. `component` is the largest of the three directions."""
    second_hand: bool
    """Whether the figures and edition were taken from other publications, not the standard."""
    note: str | None = None
    limit: LimitCurve
    """The limit in mm/s."""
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
