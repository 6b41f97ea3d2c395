"""Finding the header among the titles and notes at the top of a sheet."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from service.ingest.cells import as_unit, filled, has_number, is_number, read_value
from service.ingest.headers import clarity, count_required, make_headers
from service.ingest.limits import check_shape
from service.ingest.schemas import Cell, Row
from service.ingest.text import as_text
from service.ingest.vocabulary import Vocabulary, understand

_SEARCHED_ROWS = 100


class Heading(NamedTuple):
    start: int
    end: int
    rows: list[Row]
    """One or two, with each group's name repeated above its columns."""


def find_heading(
    rows: Sequence[Row], vocabulary: Vocabulary, named: Sequence[str]
) -> Heading | None:
    """`named` are the headers that the caller has mentioned."""
    top = [_trimmed(row) for row in rows[:_SEARCHED_ROWS]]
    ranks = {
        index: rank for index in range(len(top)) if (rank := _rank(top, index, vocabulary, named))
    }
    if not ranks:
        return None
    # A header that is repeated further down counts from its first appearance.
    index = top.index(top[max(ranks, key=ranks.__getitem__)])

    # It may take two rows, such as "PPV" above "Tran", "Vert" and "Long".
    if index + 1 < len(top) and _continues_header(top[index], top[index + 1], vocabulary):
        index += 1
    lower = top[index]
    upper = top[index - 1] if index else []
    # Above repeated headers, a number may be the name of a station.
    is_repeating = len(filled(lower)) - len(set(filled(lower))) > 1
    if len(filled(upper)) > 1 and (is_repeating or not has_number(upper)):
        both = _spread_groups(upper, lower)
        joined, alone = (make_headers(rows, (), vocabulary) for rows in (both, [lower]))
        if clarity(joined, vocabulary) > clarity(alone, vocabulary):
            return Heading(index - 1, index + 1, both)
    return Heading(index, index + 1, [lower])


def _trimmed(row: Row) -> list[str]:
    cells = ["" if cell == "" else as_text(cell) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    check_shape(0, len(cells))
    return cells


def _rank(
    rows: Sequence[Row], index: int, vocabulary: Vocabulary, named: Sequence[str]
) -> tuple[int, ...] | None:
    """How much a row looks like the header. None if it cannot be."""
    cells = filled(rows[index])
    values = sum(map(_is_value, cells))
    if len(cells) < 2 or 3 * values >= len(cells):
        return None
    readings = count_required(make_headers([cells], (), vocabulary), vocabulary, named)
    if not readings and (values or (index and _holds_readings(rows[index - 1]))):
        return None
    below = rows[index + 1 : index + 4]
    # A title or a row of groups has no cell for most of the columns.
    is_wide = all(4 * len(cells) > 3 * len(filled(row)) for row in below)
    # Past two, more matches are as likely to come from a summary table.
    return min(readings, 2), any(map(_holds_readings, below[:2])), is_wide, -index


def _is_value(cell: Cell) -> bool:
    """A number, or a mark that stands for one, such as `NT` or `NA`. A dash is none."""
    return read_value(cell).kind not in ("text", "flag") and any(map(str.isalnum, str(cell)))


def _holds_readings(row: Row) -> bool:
    return sum(map(is_number, row)) > 1


def _continues_header(upper: Row, row: Row, vocabulary: Vocabulary) -> bool:
    """Mostly words of the trade and units, but not units alone. Or stations, under each group."""
    cells = filled(row)
    under_gaps = {cell for above, cell in zip_longest(upper, row) if cell and not above}
    names = Counter(
        cell for cell in cells if read_value(cell).kind != "missing" and not as_unit(cell)
    )
    if len(names) > 1 and min(names.values()) > 1 and under_gaps & set(names):
        return True
    if len(cells) < 2 or any(map(_is_value, cells)):
        return False
    units = sum(as_unit(cell) is not None for cell in cells)
    words = [cell for cell in cells if read_value(cell).kind != "missing" and not as_unit(cell)]
    meanings = [understand(str(word), vocabulary) for word in words]
    telling = sum(m.use != "label" and bool(m.concepts or m.unit) for m in meanings)
    return telling > 0 and 2 * (telling + units) >= len(cells)


def _spread_groups(upper: Row, lower: Row) -> list[Row]:
    columns = [list(column) for column in zip_longest(upper, lower, fillvalue="")]
    for (group, member), column in pairwise(columns):
        if not column[0] and column[1] and member not in ("", group):
            column[0] = group
    return list(zip(*columns, strict=True))
