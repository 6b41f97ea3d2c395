"""CSV that a spreadsheet opens safely: a user's text never becomes a formula."""

import csv
import io
from collections.abc import Iterable

BYTE_ORDER_MARK = "\ufeff"
"""At the start of a file, it tells Excel that this is UTF-8."""

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Quotes also keep a spreadsheet that splits at semicolons from finding a formula after one.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text_only, rows))
    return text.getvalue()


def _as_text_only(cells: Iterable[object]) -> list[object]:
    # The names of receptors and holes are stored as they were sent, with any space in front.
    return [
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
        for cell in cells
    ]
