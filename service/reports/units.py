"""The two systems of units in which a page can show the service's metric values."""

from dataclasses import dataclass
from typing import Literal

from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN

System = Literal["metric", "imperial"]


@dataclass(frozen=True, slots=True)
class Unit:
    symbol: str
    size: float = 1.0
    """In the metric unit."""

    def __str__(self) -> str:
        return self.symbol

    def of(self, metric: float | None) -> float | None:
        # The rounding keeps 500 ft, stored as 152.4 m, from coming back as 499.99999999999994.
        return None if metric is None else round(metric / self.size, 9)

    def field(self, stem: str) -> str:
        """The API's name for a quantity in this unit, such as `limit_in_s`."""
        return f"{stem}_{self.symbol.replace('/', '_')}"


@dataclass(frozen=True, slots=True)
class Units:
    system: System
    length: Unit
    mass: Unit
    speed: Unit

    @property
    def scaled(self) -> Unit:
        return Unit(f"{self.length}/√{self.mass}", self.length.size / self.mass.size**0.5)


METRIC = Units("metric", Unit("m"), Unit("kg"), Unit("mm/s"))
IMPERIAL = Units("imperial", Unit("ft", M_PER_FT), Unit("lb", KG_PER_LB), Unit("in/s", MM_PER_IN))
UNITS: dict[str, Units] = {units.system: units for units in (METRIC, IMPERIAL)}
