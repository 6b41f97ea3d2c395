"""Records sent as JSON. They take the same path as a file's rows, once their schema has held."""

from datetime import date as Date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from service.core.base import Request
from service.ingest.find_table import Table
from service.ingest.headers import make_headers
from service.ingest.interpret import interpret
from service.ingest.limits import (
    LARGEST_INPUT,
    MAX_LABEL_LENGTH,
    READING_RANGES,
    check_shape,
)
from service.ingest.schemas import Cell, Hints, Intake, Row
from service.ingest.units import unit_named

_TWINS = {
    "distance_m": ("distance_ft", unit_named("ft").size),
    "charge_kg": ("charge_lb", unit_named("lb").size),
    "ppv_mm_s": ("ppv_in_s", unit_named("in/s").size),
}
_LABELS = ("blast_id", "station", "date")
_MARKS = {"below": ("<", "NT"), "above": (">", "overload")}

_Positive = Annotated[float, Field(gt=0)]
_Label = Annotated[str, Field(max_length=MAX_LABEL_LENGTH)]
_Input = Annotated[float, Field(ge=-LARGEST_INPUT, le=LARGEST_INPUT)]


class NewRecord(Request):
    """One blast at one station. Any further field is a numeric input, such as `burden_m`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _Input | None] = Field(init=False)

    distance_m: _Positive | None = None
    """From the blast to the seismograph. Give this or `distance_ft`."""
    charge_kg: _Positive | None = None
    """The maximum charge per delay. Give this or `charge_lb`."""
    ppv_mm_s: _Positive | None = None
    """The peak particle velocity or, if censored, the level that it lay beyond. Give this or
    `ppv_in_s`."""
    distance_ft: _Positive | None = None
    charge_lb: _Positive | None = None
    ppv_in_s: _Positive | None = None
    censoring: Literal["below", "above"] | None = None
    """`below` if the seismograph did not trigger, `above` if it was overloaded. The level may then
    be left out, and is taken from the station's other readings."""
    blast_id: _Label | Annotated[int, Field(ge=0, le=10**15)] | None = None
    """Shared by the readings of one blast, so that validation keeps them together."""
    station: _Label | None = None
    date: Date | None = None

    @model_validator(mode="after")
    def _has_each_reading_once(self) -> Self:
        for name, (twin, _) in _TWINS.items():
            if getattr(self, name) and getattr(self, twin):
                raise ValueError(f"Give {name} or {twin}, not both")
            value, (low, high) = self.metric(name), READING_RANGES[name]
            if value is None and not (name == "ppv_mm_s" and self.censoring):
                raise ValueError(f"{name} (or {twin}) is required")
            if value is not None and not low <= value <= high:
                raise ValueError(f"{name} must lie between {low:g} and {high:g}")
        return self

    def metric(self, name: str) -> float | None:
        twin, factor = _TWINS[name]
        imperial: float | None = getattr(self, twin)
        return imperial * factor if imperial else getattr(self, name)


def read_records(records: list[NewRecord], hints: Hints) -> Intake:
    """A record's line is its position, from 1."""
    labels = [name for name in _LABELS if any(getattr(r, name) is not None for r in records)]
    inputs = list(dict.fromkeys(name for record in records for name in record.model_extra or ()))
    names = [*_TWINS, *labels, *inputs]
    check_shape(len(records), len(names))
    rows = [_cells(record, labels, inputs) for record in records]
    return interpret(Table(make_headers([names]), list(range(1, len(rows) + 1)), rows), hints)


def _cells(record: NewRecord, labels: list[str], inputs: list[str]) -> Row:
    cells: list[Cell | None] = [record.metric(name) for name in _TWINS]
    if record.censoring:
        sign, word = _MARKS[record.censoring]
        cells[-1] = f"{sign}{cells[-1]:.16e}" if cells[-1] else word
    cells += [None if (label := getattr(record, n)) is None else str(label) for n in labels]
    cells += map((record.model_extra or {}).get, inputs)
    return ["" if cell is None else cell for cell in cells]
