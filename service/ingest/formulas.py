"""Formulas that a program wrote to an xlsx file, and that no spreadsheet has calculated since.

The workbook library shows them as empty or as 0, so they are looked up in the sheet's own XML.
"""

import html
import io
import re
import zipfile

_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"([^<>]*)><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)'
    rb"(?:<v ?/>|<v>(0?)</v>)?</c>"
)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


def uncalculated_cells(content: bytes, sheet: str) -> list[tuple[int, int]]:
    """Their rows and columns, from 0."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        try:
            book = archive.read("xl/workbook.xml")
            links = archive.read("xl/_rels/workbook.xml.rels")
            link = _element(book, "sheet", "name", sheet)["id"]
            path = _element(links, "Relationship", "Id", link)["Target"]
            cells = archive.read(path[1:] if path.startswith("/") else f"xl/{path}")
        except KeyError:  # The other zipped formats.
            return []
    # Some writers save a 0, and ask the spreadsheet to calculate when it opens the file.
    zero_stands_in = b'fullCalcOnLoad="1"' in book
    return [
        (int(row) - 1, _column_number(column))
        for column, row, attributes, zero in _FORMULA.findall(cells)
        if (zero_stands_in if zero else b't="str"' not in attributes)
    ]


def _element(xml: bytes, tag: str, key: str, value: str) -> dict[str, str]:
    """The attributes of the element whose `key` is `value`."""
    for element in re.findall(rf"<{tag} [^<]*", xml.decode(errors="replace")):
        attributes = {name: html.unescape(text) for name, text in _ATTRIBUTE.findall(element)}
        if attributes.get(key) == value:
            return attributes
    return {}


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
