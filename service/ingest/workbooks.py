"""xlsx, xlsb, xls and ods. Call this only in a process under memory and time limits."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from service.core.errors import Refusal
from service.errors import TooLarge
from service.ingest.cells import UNCALCULATED, filled
from service.ingest.formulas import uncalculated_cells
from service.ingest.limits import MAX_CELLS, MAX_UNPACKED_BYTES
from service.ingest.schemas import Cell, Sheet
from service.ingest.text import quote, squash

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ODS = b"application/vnd.oasis.opendocument"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


def _unreadable(cause: object) -> Refusal:
    return Refusal(
        "unreadable_file",
        f"The workbook cannot be read ({quote(cause)}). It may be cut short, damaged or protected "
        "by a password. Save it again as xlsx or CSV.",
    )


def read_workbook(content: bytes, wanted: str | None) -> Iterator[Sheet]:
    """The sheet that is `wanted`, or else every visible one."""
    try:
        if content.startswith(_ZIP):
            _check_archive(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        has_merges = _ODS not in content[:100]
        for name in _sheet_names(book, wanted):
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            formulas = uncalculated_cells(content, name) if content.startswith(_ZIP) else []
            yield _read_sheet(sheet, has_merges, formulas)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        too_wide = "Cell limit exceeded" in str(error)
        raise _too_many_cells() if too_wide else _unreadable(error) from None


def _too_many_cells() -> TooLarge:
    return TooLarge(
        "too_many_cells",
        f"A sheet spans over {MAX_CELLS:,} cells. Delete stray cells far from the readings, or "
        "name another `sheet`.",
    )


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TooLarge(
                "workbook_too_large",
                f"The workbook unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Save the sheet with "
                "the readings as CSV.",
            )
        # A member that is larger than it claims fails its checksum here.
        if damaged := archive.testzip():
            raise _unreadable(f"{damaged} fails its checksum")


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    matches = [wanted] if wanted in names else [n for n in names if squash(n) == squash(wanted)]
    if len(matches) != 1:
        raise Refusal(
            "unknown_sheet",
            f"There is no sheet {quote(wanted)}. Set `sheet` to one of "
            f"{', '.join(map(quote, names[:50]))}.",
        )
    return matches


def _read_sheet(sheet: CalamineSheet, has_merges: bool, formulas: list[tuple[int, int]]) -> Sheet:
    if sheet.height * sheet.width > MAX_CELLS:
        raise _too_many_cells()
    top, left = sheet.start or (0, 0)
    grid = [
        [cell if type(cell) is float or type(cell) is str else _as_cell(cell) for cell in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    for row, column in formulas:
        if 0 <= row - top < len(grid) and 0 <= column - left < len(grid[0]):
            grid[row - top][column - left] = UNCALCULATED
    for (first, column), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        _fill_down(grid, first - top, last - top, column - left)
    rows = {line: row for line, row in enumerate(grid, top + 1) if filled(row)}
    return Sheet(list(rows), list(rows.values()), sheet.name)


def _fill_down(grid: list[list[Cell]], first: int, last: int, column: int) -> None:
    """A cell merged over several rows, such as a blast's charge, belongs to each of them."""
    if 0 <= first < len(grid) and 0 <= column < len(grid[first]):
        for row in grid[first + 1 : last + 1]:
            row[column] = grid[first][column]


def _as_cell(value: object) -> Cell:
    match value:
        case bool():
            return str(value)
        case int():
            return float(value)
        case datetime():
            return value.isoformat(" ", "seconds")
        case date():
            return value.isoformat()
        case CellError():
            return value.value
    return str(value)
