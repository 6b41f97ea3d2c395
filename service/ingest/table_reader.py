"""A table's cells by column, with an account of how each column was read."""

from collections.abc import Sequence
from itertools import islice, zip_longest

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT
from service.ingest.cells import UNCALCULATED, Value, read_value
from service.ingest.column_mapping import Fields
from service.ingest.columns import (
    NumberReader,
    Numbers,
    require_unambiguous,
    with_usual_unit,
)
from service.ingest.find_table import Table
from service.ingest.headers import Header
from service.ingest.limits import LARGEST_INPUT, MAX_LABEL_LENGTH
from service.ingest.rows import shifted_rows
from service.ingest.schemas import Column, Hints, Part
from service.ingest.text import as_label, as_text, list_lines, quote
from service.ingest.units import System


class TableReader:
    """Holds a table while its columns are read, and collects what is to be said about them."""

    def __init__(self, table: Table, hints: Hints) -> None:
        self.table, self.hints = table, hints
        self.warnings: list[Notice] = []
        self.columns: dict[int, Column] = {}
        self.assumed: list[Numbers] = []
        """Columns whose unit was taken from the others."""
        padded = zip_longest(*table.rows, [""] * len(table.headers), fillvalue="")
        self.cells = [column[:-1] for column in islice(padded, len(table.headers))]
        voters = [h.index for h in table.headers if h.meaning.use not in ("label", "ignored")]
        self.numbers = NumberReader(self.cells, voters, table.sheet.separator, hints).read

    def describe(self, header: Header, name: str | None, numbers: Numbers | None = None) -> None:
        """Record that the column was kept as `name`, or was not kept."""
        unit = numbers and numbers.unit
        self.columns[header.index] = Column(
            header=header.label,
            name=name,
            use=header.meaning.use,
            unit=unit.name if unit and (unit.system or header.meaning.kept_in) else None,
            factor=numbers.factor if numbers else 1,
        )

    def with_unit(self, column: Numbers, system: System | None) -> Numbers:
        completed = with_usual_unit(column, system, self.table.headers)
        if completed.unit != column.unit:
            self.assumed.append(completed)
        return completed

    def required_values(self, column: Numbers, name: str) -> list[Value]:
        """In our units. A column that cannot be read as a whole is refused."""
        require_unambiguous(column, self.table.lines)
        if UNCALCULATED in column.values and not any(v.number for v in column.values.values()):
            raise Refusal(
                "formulas_not_calculated",
                f"Column {quote(column.header.label)} holds formulas that were saved without "
                "their values. Open the workbook in a spreadsheet program and save it again.",
            )
        self.describe(column.header, name, column)
        return list(map(column.converted().__getitem__, column.cells))

    def optional_numbers(
        self, column: Numbers, name: str, bounds: tuple[int, ...] = (), *, quiet: bool = False
    ) -> list[float | None]:
        """A cell such as >100 counts as its level if its side is among `bounds`."""
        numbers = {
            cell: number
            for cell, (number, censoring, _, _) in column.converted().items()
            if number is not None and censoring in (EXACT, *bounds) and abs(number) <= LARGEST_INPUT
        }
        self.describe(column.header, name, column)
        values = list(map(numbers.get, column.cells))
        if not quiet:
            self.report_bad_cells(column.header, values)
        return values

    def labels(self, fields: Fields, name: str) -> list[str | None]:
        if name not in fields:
            return [None] * len(self.table.lines)
        (header,) = fields[name]
        self.describe(header, name)
        cells = self.cells[header.index]
        texts = {cell: as_label(cell) for cell in dict.fromkeys(cells)}
        labels = {cell: t for cell, t in texts.items() if t and len(t) <= MAX_LABEL_LENGTH}
        values = list(map(labels.get, cells))
        self.report_bad_cells(header, values)
        return values

    def report_bad_cells(self, header: Header, values: Sequence[object]) -> None:
        cells = self.cells[header.index]
        empty = {cell for cell, value in zip(cells, values, strict=True) if value is None}
        read = {cell: read_value(cell) for cell in empty if as_label(cell)}
        # What a seismograph that did not trigger leaves in its other columns is no slip.
        is_outcome = header.meaning.use in ("outcome", "reading")
        bad = {
            c for c, v in read.items() if v.kind != "missing" and not (is_outcome and v.censoring)
        }
        if rows := [row for row, cell in enumerate(cells) if cell in bad] if bad else []:
            message = (
                f"Column {quote(header.label)} cannot be read on "
                f"{list_lines([self.table.lines[row] for row in rows], 20)}, for example "
                f"{quote(cells[rows[0]])}. Those cells were left empty and their rows kept."
            )
            self.warnings.append(Notice(code="unreadable_cells", message=message))

    def faults(self, required: Sequence[Numbers]) -> list[str | None]:
        """Why each row cannot be read, whatever its cells hold."""
        last_required = max(column.header.index for column in required)
        kept = [index for index, column in self.columns.items() if column.name]
        faults = shifted_rows(self.table, last_required, max([last_required, *kept]))
        return list(map((faults | self.table.faults).get, self.table.lines))

    def part(self) -> Part:
        sheet = self.table.sheet
        return Part(
            encoding=sheet.encoding,
            sheet=sheet.name and as_text(sheet.name),
            header_line=self.table.header_line,
            columns=[self.columns[index] for index in sorted(self.columns)],
            skipped_lines=self.table.skipped,
        )
