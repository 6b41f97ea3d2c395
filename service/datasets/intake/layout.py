"""Finding the table in a sheet: its header, its units, and which rows are readings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from service.core.records import Refusal
from service.datasets.intake.cells import has_number, is_number, read_value
from service.datasets.intake.headers import Header, clarity, count_readings, make_headers
from service.datasets.intake.limits import MAX_COLUMNS, check_shape
from service.datasets.intake.schemas import Cell, Sheet, Skip
from service.datasets.intake.text import as_text, squash, tokens
from service.datasets.intake.units import Unit, unit_spelled
from service.datasets.intake.vocabulary import understand

Row = Sequence[Cell]

_HEADER_SEARCH_ROWS = 100
_TOTAL = (
    r"(grand |sub ?-?)?"
    r"(totals?|totale?s?|totaux|sum|summe|suma|soma|gesamt|toplam|jumlah|итого|合计|总计|小计)"
)
_STATISTIC = (
    r"average|avg|mean|median|(max|min)(imum|[ií]mo)?|m[áí](x|n)imo|std|st\.? ?dev|count|promedio|"
    r"m[eé]dia|moyenne|mittelwert|standard deviation|rata-rata|среднее|平均值?"
)
_TOTAL_LABEL = re.compile(rf"\s*{_TOTAL}\b[^\t]{{0,20}}", re.IGNORECASE)
_BARE_TOTAL = re.compile(rf"\s*{_TOTAL}\W*", re.IGNORECASE)
_STATISTIC_LABEL = re.compile(rf"\s*({_STATISTIC})\W*", re.IGNORECASE)
# Not the blast #12, nor the spreadsheet error #N/A.
_COMMENT = re.compile(r"\s*(//|#(?! ?\d|N/A|[A-Z/0]+[!?]))")


@dataclass(frozen=True, slots=True)
class Table:
    headers: list[Header]
    lines: list[int]
    rows: list[Row]
    sheet: Sheet | None = None
    """None for records sent as JSON."""
    header_line: int | None = None
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row cannot be read whatever its cells hold, by line."""
    skipped: dict[Skip, list[int]] = field(default_factory=dict)


def find_table(sheet: Sheet, named: Sequence[str]) -> Table | None:
    """None if no row can be a header. `named` are the headers that the caller has mentioned."""
    anchor = _likeliest_header(sheet.rows, named)
    if anchor is None:
        return None
    first, last = _header_span(sheet.rows, anchor)
    heading = _spread_groups(sheet.rows[first : last + 1])
    table = Table(make_headers(heading), [], [], sheet, sheet.lines[anchor])
    if first:
        table.skipped["title"] = sheet.lines[:first]
    _sort_rows(table, sheet, heading, first, last)
    check_shape(len(table.rows), len(table.headers))
    _check_ending(table, sheet)
    return table


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in row if isinstance(cell, float) or cell.strip()]


def _likeliest_header(rows: list[list[Cell]], named: Sequence[str]) -> int | None:
    ranks = {}
    for index, row in enumerate(rows[:_HEADER_SEARCH_ROWS]):
        cells = _filled(row[: MAX_COLUMNS + 1])
        numbers = sum(map(is_number, cells))
        if len(cells) > 1 and 3 * numbers < len(cells):
            check_shape(0, len(_filled(row)))
            readings = count_readings(make_headers([cells]), named)
            above_numbers = any(
                _looks_like_readings(below) for below in rows[index + 1 : index + 3]
            )
            if readings or not (numbers or any(map(_looks_like_readings, rows[index - 1 : index]))):
                # Past two, more matches are as likely to come from a title or a summary table.
                ranks[index] = (min(readings, 2), above_numbers, _is_wide(rows, index), -index)
    return max(ranks, key=ranks.__getitem__, default=None)


def _looks_like_readings(row: Row) -> bool:
    return sum(map(is_number, row[:MAX_COLUMNS])) > 1


def _is_wide(rows: list[list[Cell]], index: int) -> bool:
    """Whether the row has a cell for most columns, as a title or a row of groups has not."""
    widest = max(len(_filled(row)) for row in rows[index : index + 4])
    return 4 * len(_filled(rows[index])) > 3 * widest


def _header_span(rows: list[list[Cell]], anchor: int) -> tuple[int, int]:
    """A header may take two rows, such as "PPV" above "Tran", "Vert" and "Long"."""
    if anchor + 1 < len(rows) and _continues_header(rows[anchor + 1]):
        anchor += 1
        upper, lower = rows[anchor - 1 : anchor + 1]
        alone_is_clearer = _alone(lower) >= _joint_clarity(upper, lower)
        return anchor - (not alone_is_clearer), anchor
    if anchor and len(_filled(above := rows[anchor - 1])) > 1 and not has_number(above):
        return anchor - (_joint_clarity(above, rows[anchor]) > _alone(rows[anchor])), anchor
    return anchor, anchor


def _alone(row: Row) -> tuple[int, int, int]:
    return clarity(make_headers([row[:MAX_COLUMNS]]))


def _joint_clarity(upper: Row, lower: Row) -> tuple[int, int, int]:
    return clarity(make_headers(_spread_groups([upper[:MAX_COLUMNS], lower[:MAX_COLUMNS]])))


def _continues_header(row: Row) -> bool:
    cells = _filled(row[:MAX_COLUMNS])
    values = [read_value(cell) for cell in cells]
    if any(value.kind in ("number", "ambiguous") for value in values):
        return False
    words = [c for c, value in zip(cells, values, strict=True) if value.kind != "missing"]
    meanings = [understand(str(cell)) for cell in words if not _unit(cell)]
    telling = sum(m.use != "label" and bool(m.concepts or m.unit) for m in meanings)
    return (
        len(cells) > 1 and telling > 0 and 2 * (telling + len(words) - len(meanings)) >= len(cells)
    )


def _spread_groups(rows: Sequence[Row]) -> list[Row]:
    """Repeat a group's name above each of its columns, and drop the blank columns at the end."""
    columns = [[as_text(cell) for cell in column] for column in zip_longest(*rows, fillvalue="")]
    while not any(columns[-1]):
        columns.pop()
    check_shape(0, len(columns))
    for previous, column in pairwise(columns):
        if (
            len(column) == 2
            and not column[0]
            and column[1]
            and previous[1] not in ("", previous[0])
        ):
            column[0] = previous[0]
    return list(zip(*columns, strict=True))


def _is_units(row: Row) -> bool:
    cells = [cell for cell in _filled(row) if read_value(cell).kind != "missing"]
    units = list(filter(None, map(_unit, cells)))
    mostly = 2 * len(units) > len(cells) or len(set(units)) > 1
    return mostly and not has_number(cells)


def _unit(cell: Cell) -> Unit | None:
    # A capital T is the transverse component far more often than tonnes.
    return None if cell == "T" else unit_spelled(tokens(str(cell)))


def _sort_rows(table: Table, sheet: Sheet, heading: list[Row], first: int, last: int) -> None:
    """Put each row below the header among the table's rows or its skipped lines."""
    repeats = {_key(row) for row in sheet.rows[first : last + 1]}
    other_table = None
    for line, row in zip(sheet.lines[last + 1 :], sheet.rows[last + 1 :], strict=True):
        kind = _kind(row, repeats)
        if kind == "repeated_header":
            other_table = None
        elif kind == "units" and not other_table and not _contradicts(row, table.headers):
            table.headers[:] = make_headers(heading, row[: len(table.headers)])
        elif kind == "units" or (kind is None and _is_another_header(row)):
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
    return tuple(squash(str(cell)) for cell in _filled(row))


def _kind(row: Row, repeats: set[tuple[str, ...]]) -> Skip | None:
    """None for a row that is meant as a reading."""
    if has_number(row):
        return _kind_of_numbers(row)
    if _key(row) in repeats:
        return "repeated_header"
    if _is_units(row):
        return "units"
    cells = _filled(row)
    is_rule = not any(_key(row))
    return "note" if len(cells) == 1 or is_rule or _COMMENT.match(str(cells[0])) else None


def _kind_of_numbers(row: Row) -> Skip | None:
    label = next(cell for cell in row if cell != "")
    if isinstance(label, str):
        if _COMMENT.match(label):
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
    pairs = zip(map(_unit, units), headers, strict=False)
    return any(unit and header.meaning.unit not in (None, unit) for unit, header in pairs)


def _is_another_header(row: Row) -> bool:
    return not has_number(row) and count_readings(make_headers([row[:MAX_COLUMNS]])) > 1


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
