"""Whole columns of numbers: their decimal mark, their unit, and their values in our units."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

from service.core.base import Notice
from service.core.errors import Refusal
from service.ingest.cells import OTHER_MARK, Marks, Value, decimal_evidence, read_value
from service.ingest.headers import VELOCITIES, Header
from service.ingest.schemas import Cell, Hints, Row
from service.ingest.text import quote
from service.ingest.units import System, Unit, usual_unit

_WHOLE = re.compile(r"[0-9]{1,15}")
# Chinese, Japanese, Korean and Cyrillic letters.
_CM_PER_S_SCRIPTS = re.compile(r"[\u0400-\u04ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True, slots=True)
class Numbers:
    header: Header
    cells: Sequence[Cell]
    values: dict[Cell, Value]
    """Each distinct cell is read once."""
    unit: Unit | None

    @property
    def factor(self) -> float:
        kept_in = self.header.meaning.kept_in
        return self.unit.size / kept_in.size if self.unit and kept_in else 1.0

    def converted(self) -> dict[Cell, Value]:
        """A unit beside a number overrides the column's. One of another kind spoils the cell."""
        factor, unit = self.factor, self.unit

        def convert(value: Value) -> Value:
            if value.number is None:
                return value
            if value.unit is None:
                return Value(value.number * factor, value.censoring, None, value.kind)
            if unit is None or unit.dimension != value.unit.dimension:
                return Value(kind="text")
            return Value(value.number * factor * (value.unit.size / unit.size), value.censoring)

        return {
            cell: value if factor == 1 and value.unit is None else convert(value)
            for cell, value in self.values.items()
        }


class NumberReader:
    """Reads a table's columns. One that does not show its decimal mark follows the others."""

    def __init__(
        self,
        columns: Sequence[Sequence[Cell]],
        voters: list[int],
        separator: str | None,
        hints: Hints,
    ):
        self._columns = columns
        self._evidence = cache(lambda index: decimal_evidence(columns[index]))
        self._values: dict[tuple[int, Marks], dict[Cell, Value]] = {}
        votes = Counter(e.most_common(1)[0][0] for e in map(self._evidence, voters) if e)
        tied = votes["."] == votes[","]
        self._usual = None if tied else votes.most_common(1)[0][0]
        self._commas_separate = separator == ","
        self._stated = {"point": ".", "comma": ",", None: None}[hints.decimal]

    def read(self, header: Header) -> Numbers:
        cells, marks = self._columns[header.index], self._marks(header)
        if (header.index, marks) not in self._values:
            self._values[header.index, marks] = {
                c: read_value(c, marks) for c in dict.fromkeys(cells)
            }
        values = self._values[header.index, marks]
        return Numbers(header, cells, values, header.meaning.unit or _unit_in_cells(header, values))

    def _marks(self, header: Header) -> Marks:
        evidence = self._evidence(header.index)
        own = max(".,", key=evidence.__getitem__) if evidence else None
        stray = own and OTHER_MARK[own]
        if self._stated and len(evidence) != 1:
            return Marks(self._stated, OTHER_MARK[self._stated], stray)
        if own:
            return Marks(own, stray if len(evidence) == 1 else None, stray)
        # Instruments print three decimals, and a velocity hardly ever reaches the thousands.
        kept_in = header.meaning.kept_in
        is_velocity = kept_in is not None and kept_in.dimension == "velocity"
        if is_velocity:
            return Marks(self._usual or ".")
        decimal = self._usual or ("." if self._commas_separate else None)
        if decimal and _may_mark_thousands(decimal, self._columns[header.index]):
            decimal = None
        return Marks(decimal, self._usual and OTHER_MARK[self._usual])


def _may_mark_thousands(mark: str, cells: Sequence[Cell]) -> bool:
    """Among 785 and 940, 1,078 is hardly a fraction, whatever the other columns use. 245,375 is."""
    texts = {cell.strip() for cell in cells if isinstance(cell, str)}
    wholes = [int(text) for text in texts if _WHOLE.fullmatch(text)]
    if max(wholes, default=0) < 100:
        return False
    # A fraction below this is nearer to the others when read as a thousand times as much.
    least = median(wholes) / 1000**0.5
    numbers = (read_value(text, Marks(mark)).number for text in texts if mark in text)
    return any(number is not None and 1 <= number < max(least, 10) for number in numbers)


def _unit_in_cells(header: Header, values: dict[Cell, Value]) -> Unit | None:
    """The unit typed beside the numbers, if it is beside all of them or is always the same."""
    units = Counter(value.unit for value in values.values() if value.number is not None)
    if len(units) > 2 and None in units:
        return None
    kept_in = header.meaning.kept_in
    typed = [unit for unit, _ in units.most_common() if unit]
    fitting = [unit for unit in typed if kept_in is None or unit.dimension == kept_in.dimension]
    return fitting[0] if fitting and units[fitting[0]] >= units[None] else None


def require_unambiguous(column: Numbers, lines: Sequence[int]) -> None:
    if unsure := {cell for cell, value in column.values.items() if value.kind == "ambiguous"}:
        line, cell = next(
            pair for pair in zip(lines, column.cells, strict=True) if pair[1] in unsure
        )
        raise Refusal(
            "decimal_needed",
            f"{quote(cell)} in column {quote(column.header.label)}, line {line}, can be read "
            "with a decimal mark or with thousands. Send `decimal` as `point` or `comma`.",
        )


def choose_system(readings: list[Numbers], headers: list[Header], hints: Hints) -> System | None:
    """For columns that give no unit: the caller's word, or else what the other columns agree on."""
    # Only columns that we know can tell: the T of "freq_T" is no tonne. Nor can a diameter, as
    # drill bits go by inches in metric mines too.
    meanings = (header.meaning for header in headers)
    telling = [m.unit for m in meanings if m.kept_in and usual_unit("metric", m.kept_in)]
    for units in ([column.unit for column in readings], telling):
        systems = {unit.system for unit in units if unit and unit.system}
        if systems and not hints.units:
            return systems.pop() if len(systems) == 1 else None
    return hints.units


def with_usual_unit(column: Numbers, system: System | None, headers: list[Header]) -> Numbers:
    kept_in = column.header.meaning.kept_in
    if column.unit or not kept_in or not system:
        return column
    return replace(
        column, unit=_sibling_unit(kept_in, system, headers) or usual_unit(system, kept_in)
    )


def _sibling_unit(kept_in: Unit, system: System, headers: list[Header]) -> Unit | None:
    """Beside components in cm/s, the vector sum is in cm/s too."""
    siblings = {
        unit
        for header in headers
        if header.meaning.name in VELOCITIES
        and (unit := header.meaning.unit)
        and (unit.dimension, unit.system) == (kept_in.dimension, system)
    }
    return siblings.pop() if len(siblings) == 1 else None


def require_ppv_unit(ppv: Numbers, headers: list[Header], top: Sequence[Row]) -> None:
    """Where cm/s is customary, metres and kilograms do not imply mm/s. `top` is the first rows."""
    kept_in = ppv.header.meaning.kept_in
    if ppv.unit or not kept_in or _sibling_unit(kept_in, "metric", headers):
        return
    if any(_CM_PER_S_SCRIPTS.search(str(cell)) for row in top for cell in row):
        example = json.dumps({"ppv_cm_s": ppv.header.label}, ensure_ascii=False)
        raise Refusal(
            "units_needed",
            f"The file does not give the unit of {quote(ppv.header.label)}, and logs in its "
            "language use both mm/s and cm/s. Send `units` as `metric` for mm/s, or `columns` as "
            f"{example} for cm/s.",
        )


def require_units(readings: list[Numbers]) -> None:
    if bare := [quote(column.header.label) for column in readings if column.unit is None]:
        raise Refusal(
            "units_needed",
            f"The file does not give the unit of {', '.join(bare)}. Send `units` as `metric` "
            "(m, kg, mm/s) or `imperial` (ft, lb, in/s), or put the units in the headers.",
        )


def unit_warnings(assumed: list[Numbers], readings: list[Numbers], hints: Hints) -> list[Notice]:
    def listed(columns: list[Numbers]) -> str:
        return ", ".join(f"{quote(c.header.label)} in {c.unit.name}" for c in columns if c.unit)

    if not hints.units and assumed:
        message = (
            f"To match the other columns, these were read as follows: {listed(assumed)}. If that "
            "is wrong, put the unit in the header."
        )
        return [Notice(code="assumed_unit", message=message)]
    differing = [
        c for c in readings if hints.units and c.unit and c.unit.system not in (None, hints.units)
    ]
    if differing:
        message = f"`units` is {hints.units}, but the file's own were used: {listed(differing)}."
        return [Notice(code="units_overridden", message=message)]
    return []
