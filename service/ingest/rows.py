"""Why a row cannot be used."""

from service.core.readings import EXACT
from service.ingest.cells import UNCALCULATED, Value, has_number, read_value
from service.ingest.find_table import Table
from service.ingest.limits import READING_RANGES
from service.ingest.schemas import Cell, Row
from service.ingest.text import quote
from service.ingest.vocabulary import LOG


def fault(name: str, value: Value, cell: Cell) -> str | None:
    """What keeps a cell from being the distance, charge or PPV."""
    low, high = READING_RANGES[name]
    number, censoring, _, kind = value
    if kind == "number" and (censoring == EXACT or name == "ppv_mm_s"):
        if number is None or low <= number <= high:
            return None
        if number == 0 and name == "ppv_mm_s":
            return "The PPV is 0. If the seismograph did not trigger, write NT or <level."
        problem = "is not above zero" if number <= 0 else "is beyond what a blast can have"
    else:
        problem = "is missing" if kind == "missing" else "is not a number"
    return describe_fault(LOG.required[name], cell, problem)


def describe_fault(noun: str, cell: Cell, problem: str) -> str:
    if cell == UNCALCULATED:
        return f"The {noun} is a formula that was saved without its value."
    shown = f" ({quote(cell)})" if str(cell).strip() else ""
    return f"The {noun}{shown} {problem}."


def shifted_rows(table: Table, last_reading: int, last_number: int) -> dict[int, str]:
    """By line, rows in which an unquoted separator may have moved numbers to the next column."""
    if table.sheet.separator is None or table.is_rearranged:
        return {}
    width = len(table.headers)
    written = len(table.sheet.rows[table.sheet.lines.index(table.header_line)])
    usual = max(width, written)
    if not any(str(cell).strip() for row in table.rows for cell in row[usual:]):
        usual = max(usual, min(map(len, table.rows), default=0))  # Every row ends with a separator.
    return {
        line: f"The row has {len(row)} cells and the header {usual}. Look for a stray separator."
        for line, row in zip(table.lines, table.rows, strict=True)
        if len(row) > usual and not _spills_harmlessly(row, width, last_reading, last_number)
    }


def _spills_harmlessly(row: Row, width: int, last_reading: int, last_number: int) -> bool:
    if has_number(row[last_number + 1 :]):
        return False
    ends_in_remark = last_number < width - 1 and read_value(row[last_number + 1]).kind == "text"
    return ends_in_remark or (last_reading == width - 1 and not "".join(map(str, row[width:])))
