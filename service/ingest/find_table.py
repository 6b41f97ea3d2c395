"""Finding the table in a sheet: its header, its units, and which rows are readings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from service.core.base import Notice
from service.core.errors import Refusal
from service.ingest.cells import as_unit, filled, has_number, is_number, read_value
from service.ingest.header_row import Heading, find_heading
from service.ingest.headers import Header, make_headers
from service.ingest.limits import MAX_COLUMNS, check_shape
from service.ingest.schemas import Row, Sheet, Skip
from service.ingest.text import list_lines, squash
from service.ingest.vocabulary import Vocabulary, understand

_TOTAL = (
    r"(grand |sub ?-?)?"
    r"(totals?|totale?s?|totaux|sum|summe|suma|soma|gesamt|toplam|jumlah|итого|合计|总计|小计)"
)
_STATISTIC = (
    r"average|avg|mean|median|(max|min)(imum|[ií]mo)?|m[áí](x|n)imo|s\.?d|std|st(d|and)?\.? ?dev|"
    r"count|promedio|m[eé]dia|moyenne|mittelwert|standard deviation|rata-rata|среднее|平均值?"
)
_TOTAL_LABEL = re.compile(rf"\s*{_TOTAL}\b[^\t]{{0,20}}", re.IGNORECASE)
_BARE_TOTAL = re.compile(rf"\s*{_TOTAL}\W*", re.IGNORECASE)
_STATISTIC_LABEL = re.compile(rf"\s*({_STATISTIC})( values?)?\W*", re.IGNORECASE)
# Not the blast #12 or #B3, nor the spreadsheet error #N/A.
_COMMENT = re.compile(r"\s*(//|#(?! ?\d|N/A|[A-Z/0]+[!?]))")


@dataclass(frozen=True, slots=True)
class Table:
    headers: list[Header]
    lines: list[int]
    rows: list[Row]
    sheet: Sheet
    header_line: int
    vocabulary: Vocabulary
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row cannot be read whatever its cells hold, by line."""
    skipped: dict[Skip, list[int]] = field(default_factory=dict)
    is_rearranged: bool = False
    """The rows are no longer those of the sheet."""


def find_table(sheet: Sheet, vocabulary: Vocabulary, named: Sequence[str]) -> Table | None:
    """None if no row can be a header. `named` are the headers that the caller has mentioned."""
    heading = find_heading(sheet.rows, vocabulary, named)
    if heading is None:
        return None
    heading = _with_unnamed_column(heading, sheet)
    headers = make_headers(heading.rows, (), vocabulary)
    table = Table(headers, [], [], sheet, sheet.lines[heading.end - 1], vocabulary)
    if heading.start:
        table.skipped["title"] = sheet.lines[: heading.start]
    _sort_rows(table, sheet, heading)
    check_shape(len(table.rows), len(table.headers))
    _check_ending(table, sheet)
    return table


def skipped_numbers(table: Table) -> list[Notice]:
    """Say so if a line that could have been a reading was taken for a title, a note or a total."""
    skipped = {line for lines in table.skipped.values() for line in lines}
    rows = zip(table.sheet.lines, table.sheet.rows, strict=True)
    lines = [line for line, row in rows if line in skipped and sum(map(is_number, row)) >= 3]
    if not lines:
        return []
    message = (
        f"The numbers on {list_lines(lines, 20)} were left out: they stand above the "
        "header, in a comment or in a row of totals or statistics."
    )
    return [Notice(code="lines_skipped", message=message)]


def _with_unnamed_column(heading: Heading, sheet: Sheet) -> Heading:
    """Remarks often stand in one more column, with an empty cell for a header."""
    width = max(map(len, heading.rows))
    has_cell = len(sheet.rows[heading.end - 1]) > width
    if has_cell and any(filled(row[width : width + 1]) for row in sheet.rows[heading.end :]):
        return heading._replace(rows=[[*row, ""] for row in heading.rows])
    return heading


def _is_units(row: Row) -> bool:
    cells = [cell for cell in filled(row) if read_value(cell).kind != "missing"]
    units = list(filter(None, map(as_unit, cells)))
    mostly = 2 * len(units) > len(cells) or len(set(units)) > 1
    return mostly and not has_number(cells)


def _sort_rows(table: Table, sheet: Sheet, heading: Heading) -> None:
    """Put each row below the header among the table's rows or its skipped lines."""
    repeats = {_key(row) for row in sheet.rows[heading.start : heading.end]}
    other_table = None
    for line, row in zip(sheet.lines[heading.end :], sheet.rows[heading.end :], strict=True):
        holds_number = has_number(row)
        kind = _kind_of_numbers(row) if holds_number else _kind_of_words(row, repeats)
        if kind == "repeated_header":
            other_table = None
        elif kind == "units" and not other_table and not _contradicts(row, table.headers):
            if kind not in table.skipped:
                table.headers[:] = make_headers(
                    heading.rows, row[: len(table.headers)], table.vocabulary
                )
        elif kind == "units" or (
            not (kind or holds_number) and _is_another_header(row, table.vocabulary)
        ):
            other_table, kind = other_table or line, kind or "note"
        if kind:
            table.skipped.setdefault(kind, []).append(line)
            continue
        table.lines.append(line)
        table.rows.append(row)
        if other_table:
            table.faults[line] = (
                f"The columns or units change on line {other_table}. Send that table separately."
            )


def _key(row: Row) -> tuple[str, ...]:
    return tuple(squash(str(cell)) for cell in filled(row))


def _kind_of_words(row: Row, repeats: set[tuple[str, ...]]) -> Skip | None:
    """None for a row that is meant as a reading."""
    if _key(row) in repeats:
        return "repeated_header"
    if _is_units(row):
        return "units"
    cells = filled(row)
    is_rule = not any(_key(row))
    return "note" if len(cells) == 1 or is_rule or _COMMENT.match(str(cells[0])) else None


def _kind_of_numbers(row: Row) -> Skip | None:
    label = next(cell for cell in row if cell != "")
    if isinstance(label, str):
        if _COMMENT.match(label) and " " in label.strip():
            return "note"
        if _TOTAL_LABEL.fullmatch(label) or _STATISTIC_LABEL.fullmatch(label):
            # Further text, such as a date, means a station or a blast of that name.
            texts = sum(read_value(cell).kind == "text" for cell in row if str(cell)[:1] != "#")
            return "summary" if texts == 1 or _BARE_TOTAL.fullmatch(label) else None
    # "Total" may also stand further right. Such a row has gaps, and no other text.
    if "" in row and any(isinstance(cell, str) and _BARE_TOTAL.fullmatch(cell) for cell in row):
        return "summary" if sum(read_value(cell).kind == "text" for cell in row) == 1 else None
    return None


def _contradicts(units: Row, headers: list[Header]) -> bool:
    pairs = zip(map(as_unit, units), headers, strict=False)
    return any(unit and header.meaning.unit not in (None, unit) for unit, header in pairs)


def _is_another_header(row: Row, vocabulary: Vocabulary) -> bool:
    meanings = (understand(str(cell), vocabulary) for cell in row[:MAX_COLUMNS])
    return len({m.name for m in meanings if m.use == "reading" and (m.plain or m.unit)}) > 1


def _check_ending(table: Table, sheet: Sheet) -> None:
    """A last line that has no line end, and alone lacks cells, was cut off in transit."""
    if sheet.ends_mid_line and len(table.rows) > 1 and table.lines[-1] == sheet.lines[-1]:
        *whole, last = map(len, table.rows)
        if last < min(*whole, len(table.headers)):
            raise Refusal(
                "truncated_file",
                f"The file stops in the middle of line {table.lines[-1]}, so it seems to have been "
                "cut short. Send it again, or complete that line.",
            )
