"""A hole that is left out lightens the blast, so one row that cannot be read refuses its list."""

from collections.abc import Iterator
from statistics import median_low

from service.core.errors import Refusal
from service.ingest.cells import Value
from service.ingest.columns import Numbers
from service.ingest.rows import describe_fault
from service.ingest.table_reader import TableReader
from service.ingest.text import list_lines
from service.ingest.vocabulary import HOLES

_RANGES = {"x_m": (-1e8, 1e8), "y_m": (-1e8, 1e8), "charge_kg": (1e-3, 1e6), "time_ms": (0, 60_000)}
_PROBLEMS = {"missing": "is missing", "number": "is out of range"}
# A hole that was never surveyed may be exported at 0, 0.
_FARTHEST_FROM_MIDDLE_M = 5000


def refuse_bad_rows(
    reader: TableReader,
    read: dict[str, list[Numbers]],
    values: dict[str, list[Value]],
    charged: list[int],
) -> None:
    """`values` are those of the columns in `read`, and `charged` the rows that must be whole."""
    if not charged:
        raise Refusal("no_rows", "There are no charged holes below the header.")
    lines = reader.table.lines
    faults = reader.faults([column for columns in read.values() for column in columns])
    untimed = {row for row in charged if _is_no_time(values["time_ms"][row])}
    for name in _RANGES:
        rows = [row for row in charged if name != "time_ms" or row not in untimed]
        for row, problem in _problems(name, values[name], rows):
            cell = read[name][0].cells[row]
            faults[row] = faults[row] or describe_fault(HOLES.required[name], cell, problem)
    if bad := {line: fault for line, fault in zip(lines, faults, strict=True) if fault}:
        shown = " ".join(f"Line {line}: {fault}" for line, fault in list(bad.items())[:3])
        raise Refusal(
            "invalid_holes",
            f"The list cannot be read on {list_lines(list(bad), 20)}, and without those holes the "
            f"blast would seem lighter than it is. {shown} Give an empty hole a charge of 0.",
        )
    if untimed:
        where = list_lines([lines[row] for row in sorted(untimed)], 20)
        raise Refusal(
            "untimed_holes",
            f"Charged holes have no firing time on {where}. "
            "It is blank or negative, as design tools write for a hole that is not tied in. Give "
            "each its time, or a charge of 0 if it will not be fired.",
        )


def _is_no_time(value: Value) -> bool:
    return value.kind == "missing" or (value.number or 0) < 0


def _problems(name: str, values: list[Value], rows: list[int]) -> Iterator[tuple[int, str]]:
    low, high = _RANGES[name]
    middle = median_low([values[row].number or 0 for row in rows] or [0])
    for row in rows:
        number, censoring, _, kind = values[row]
        if kind != "number" or number is None or censoring or not low <= number <= high:
            yield row, _PROBLEMS.get(kind, "is not a number")
        elif name in ("x_m", "y_m") and abs(number - middle) > _FARTHEST_FROM_MIDDLE_M:
            yield row, "lies kilometres from the other holes"
