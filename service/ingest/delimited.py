"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from service.core.errors import Refusal
from service.errors import TooLarge
from service.ingest.cells import is_number
from service.ingest.limits import MAX_COLUMNS, MAX_LINES, MAX_ROWS, check_shape
from service.ingest.schemas import Cell, Sheet

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 30_000
_SAMPLE_ROWS = 200
_ROWS_BESIDES_READINGS = MAX_ROWS // 10


def read_delimited(text: str, encoding: str) -> Sheet:
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise TooLarge("too_many_rows", f"The file has over {MAX_LINES:,} lines.")
    separator = _choose_separator(text[:_SAMPLE_CHARACTERS])
    lines: list[int] = []
    rows: list[list[Cell]] = []
    for line, row in _rows(text, separator):
        # A spreadsheet may pad each row with thousands of separators.
        width = len(row) if "".join(row[MAX_COLUMNS:]).strip() else 0
        check_shape(len(rows) - _ROWS_BESIDES_READINGS, width)
        lines.append(line)
        rows.append([*row[:MAX_COLUMNS]])
    return Sheet(lines, rows, None, separator, not text.endswith(("\n", "\r")), encoding)


def _choose_separator(sample: str) -> str:
    """The one that sets most numbers free: a wrong one leaves them stuck to their neighbours."""

    def numbers_and_cells(separator: str) -> tuple[int, int]:
        reader = csv.reader(io.StringIO(sample, None), delimiter=separator, skipinitialspace=True)
        rows = [row for row in islice(reader, _SAMPLE_ROWS) if len(row) > 2]
        # Decimal commas set numbers free too, but leave the true separator between two others.
        split = [row for row in rows if not any(map(_holds_two_numbers, row))]
        return sum(sum(map(is_number, row)) for row in split), sum(map(len, rows))

    best = max(_SEPARATORS, key=numbers_and_cells)
    return " " if numbers_and_cells(" ")[0] > numbers_and_cells(best)[0] else best


def _holds_two_numbers(cell: str) -> bool:
    pieces = cell.replace("\t", ";").replace("|", ";").split(";")
    return len(pieces) > 1 and is_number(pieces[0]) and is_number(pieces[-1])


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # The added line end lets a quote that is still open at the end show as a line break.
    source = io.StringIO(text + "\n", None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            joined = "".join(row)
            if "\n" in joined and _swallowed_rows(row, separator, source.tell() > len(text)):
                raise csv.Error
            if joined.strip():
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise Refusal(
            "unclosed_quote",
            f'A quote (") on line {line} is never closed, or a cell there is far too long. The '
            "file may have been cut short. Correct the line or save the file again.",
        ) from None


def _swallowed_rows(row: list[str], separator: str, at_end: bool) -> bool:
    """Whether a line break within a cell comes from a stray quote rather than from its author."""
    if at_end and row[-1].endswith("\n"):
        return True
    spans = (cell.partition("\n")[2].replace("\n", separator).split(separator) for cell in row)
    return separator != " " and any(sum(map(is_number, span)) >= 3 for span in spans)
