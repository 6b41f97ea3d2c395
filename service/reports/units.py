"""The two systems of units in which a page can show the service's metric values."""

from dataclasses import dataclass

from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.ingest.units import System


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

    def read(self, record: object, stem: str) -> float | None:
        """A quantity of a record that keeps it in whichever unit it was given."""
        for unit in next(pair for pair in _TWINS if self in pair):
            if (value := getattr(record, unit.field(stem), None)) is not None:
                return self.of(value * unit.size)
        return None


@dataclass(frozen=True, slots=True)
class Units:
    system: System
    length: Unit
    mass: Unit
    speed: Unit

    @property
    def scaled(self) -> Unit:
        return Unit(f"{self.length}/√{self.mass}", self.length.size / self.mass.size**0.5)

    def of_input(self, name: str) -> Unit | None:
        """The unit for an input such as `burden_m`, if it is a length or a mass."""
        if "_per_" in name or name.endswith("_kg_m"):
            return None
        return {"m": self.length, "kg": self.mass}.get(name.rpartition("_")[2])


METRIC = Units("metric", Unit("m"), Unit("kg"), Unit("mm/s"))
IMPERIAL = Units("imperial", Unit("ft", M_PER_FT), Unit("lb", KG_PER_LB), Unit("in/s", MM_PER_IN))
_TWINS = [(METRIC.length, IMPERIAL.length), (METRIC.speed, IMPERIAL.speed)]
UNITS: dict[str, Units] = {units.system: units for units in (METRIC, IMPERIAL)}
