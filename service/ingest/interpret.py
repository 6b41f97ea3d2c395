"""From a table to entries, with an account of how each column was read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import islice, zip_longest
from typing import Literal

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT
from service.ingest.cells import Value, read_value
from service.ingest.censoring import fill_levels, largest
from service.ingest.column_mapping import INPUT_USES, LABELS, own_name, place_columns
from service.ingest.columns import (
    NumberReader,
    Numbers,
    choose_system,
    require_unambiguous,
    require_units,
    unit_warnings,
    with_usual_unit,
)
from service.ingest.dates import is_day_first, read_dates
from service.ingest.find_table import Table, skipped_numbers
from service.ingest.headers import READINGS, Choice, Header
from service.ingest.limits import LARGEST_INPUT, MAX_LABEL_LENGTH
from service.ingest.rows import fault, is_sum_of_rows_above, shifted_rows
from service.ingest.schemas import Column, Entries, Hints, Intake, Part
from service.ingest.text import as_label, as_text, list_lines, quote
from service.ingest.units import System


def interpret(table: Table, hints: Hints) -> Intake:
    return _Interpreter(table, hints).run()


class _Interpreter:
    """Holds the table while its columns are read, and collects what is to be said about them."""

    def __init__(self, table: Table, hints: Hints) -> None:
        self.table, self.hints = table, hints
        placement = place_columns(table.headers, hints)
        self.fields, self.warnings = placement.fields, placement.warnings + skipped_numbers(table)
        if not table.rows:
            raise Refusal("no_rows", "There are no rows of readings below the header.")
        named = [c[0] for name, c in self.fields.items() if name not in (*READINGS, *LABELS)]
        self.inputs = named + [h for h in placement.others if h.meaning.use in INPUT_USES]
        self.columns = {
            h.index: Column(header=h.label, name=None, use=h.meaning.use, unit=None, factor=1)
            for h in placement.others
        }
        padded = zip_longest(*table.rows, [""] * len(table.headers), fillvalue="")
        self.cells = [column[:-1] for column in islice(padded, len(table.headers))]
        measured = [h for name in (*READINGS, "trigger_mm_s") for h in self.fields.get(name, ())]
        numeric = {header.index: self.cells[header.index] for header in measured + self.inputs}
        self.reader = NumberReader(numeric, table.sheet.separator if table.sheet else None, hints)
        self.assumed: list[Numbers] = []

    def run(self) -> Intake:
        table = self.table
        read = {name: [self.reader.read(h) for h in self.fields[name]] for name in READINGS}
        system = choose_system([c for cs in read.values() for c in cs], table.headers, self.hints)
        read = {name: [self._with_unit(c, system) for c in cs] for name, cs in read.items()}
        readings = [column for columns in read.values() for column in columns]
        require_units(readings)

        features = self._features(system)
        kept = [index for index, column in self.columns.items() if column.name]
        last_reading = max(column.header.index for column in readings)
        faults = shifted_rows(table, last_reading, max([last_reading, *kept])) | table.faults
        reasons = [faults.get(line) for line in table.lines]
        distance, charge, ppv = (self._reading(name, read[name], reasons) for name in READINGS)
        entries = Entries(
            part=[1] * len(table.lines),
            line=table.lines,
            reason=reasons,
            blast_id=self._labels("blast_id"),
            station=self._labels("station"),
            date=self._dates(system),
            distance_m=[value.number for value in distance],
            charge_kg=[value.number for value in charge],
            ppv_mm_s=[value.number for value in ppv],
            censoring=[value.censoring for value in ppv],
            features=features,
        )
        self.warnings += fill_levels(entries, self._triggers(readings[-1]))
        _reject_remaining(entries)
        part = Part(
            sheet=table.sheet and table.sheet.name and as_text(table.sheet.name),
            header_line=table.header_line,
            columns=[self.columns[index] for index in sorted(self.columns)],
            skipped_lines=table.skipped,
        )
        warnings = unit_warnings(self.assumed, readings, self.hints) + self.warnings
        return Intake(part, entries, warnings, _ppv_kind(self.fields["ppv_mm_s"], self.hints))

    def _with_unit(self, column: Numbers, system: System | None) -> Numbers:
        completed = with_usual_unit(column, system, self.table.headers)
        if completed.unit != column.unit:
            self.assumed.append(completed)
        return completed

    def _keep(self, header: Header, name: str, numbers: Numbers | None = None) -> None:
        self.columns[header.index] = Column(
            header=header.label,
            name=name,
            use=header.meaning.use,
            unit=numbers.unit.name if numbers and numbers.unit and numbers.unit.system else None,
            factor=numbers.factor if numbers else 1,
        )

    def _reading(self, name: str, columns: list[Numbers], reasons: list[str | None]) -> list[Value]:
        """The field's value in each row. Rows that have none get their reason."""
        converted = []
        for column in columns:
            require_unambiguous(column, self.table.lines)
            self._keep(column.header, name, column)
            converted.append(list(map(column.converted().__getitem__, column.cells)))
        values, cells = converted[0], columns[0].cells
        if len(columns) > 1:
            values = list(map(largest, zip(*converted, strict=True)))
            joined = zip(*(column.cells for column in columns), strict=True)
            cells = [" / ".join(map(str, components)) for components in joined]
        for row, (value, cell) in enumerate(zip(values, cells, strict=True)):
            if reason := fault(name, value, cell):
                reasons[row] = reasons[row] or reason
                values[row] = Value(kind="missing")
        return values

    def _features(self, system: System | None) -> dict[str, list[float | None]]:
        features: dict[str, list[float | None]] = {}
        for header in self.inputs:
            column = self.reader.read(header)
            if not _is_numeric(column):
                ignored = Column(header=header.label, name=None, use="ignored", unit=None, factor=1)
                self.columns[header.index] = ignored
                continue
            name = header.meaning.name
            column = self._with_unit(column, system) if name else column
            if name is None or (header.meaning.kept_in and not column.unit):
                name = own_name(header, set(features))
                as_written = replace(header.meaning, kept_in=None)
                column = replace(column, header=replace(header, meaning=as_written))
            self._keep(header, name, column)
            features[name] = self._optional_numbers(column)
        return features

    def _optional_numbers(self, column: Numbers) -> list[float | None]:
        numbers = {
            cell: number
            for cell, (number, censoring, _, _) in column.converted().items()
            if number is not None and censoring == EXACT and abs(number) <= LARGEST_INPUT
        }
        values = list(map(numbers.get, column.cells))
        self._report_bad_cells(column.header, values)
        return values

    def _report_bad_cells(self, header: Header, values: Sequence[object]) -> None:
        cells = self.cells[header.index]
        empty = {cell for cell, value in zip(cells, values, strict=True) if value is None}
        bad = {c for c in empty if read_value(c).kind != "missing" and as_label(c)}
        if rows := [row for row, cell in enumerate(cells) if cell in bad] if bad else []:
            message = (
                f"Column {quote(header.label)} cannot be read on "
                f"{list_lines([self.table.lines[row] for row in rows], 20)}, for example "
                f"{quote(cells[rows[0]])}. Those cells were left empty and their rows kept."
            )
            self.warnings.append(Notice(code="unreadable_cells", message=message))

    def _triggers(self, ppv: Numbers) -> list[float | None]:
        stated = self.hints.trigger_mm_s
        if "trigger_mm_s" not in self.fields:
            return [stated] * len(self.table.lines)
        column = self.reader.read(self.fields["trigger_mm_s"][0])
        column = replace(column, unit=column.unit or ppv.unit)
        self._keep(column.header, "trigger_mm_s", column)
        levels = self._optional_numbers(column)
        return [stated if fault("ppv_mm_s", Value(x or 0), "") else x for x in levels]

    def _labels(self, name: str) -> list[str | None]:
        if name not in self.fields:
            return [None] * len(self.table.lines)
        (header,) = self.fields[name]
        self._keep(header, name)
        cells = self.cells[header.index]
        texts = {cell: as_label(cell) for cell in dict.fromkeys(cells)}
        labels = {c: t for c, t in texts.items() if t and len(t) <= MAX_LABEL_LENGTH}
        values = list(map(labels.get, cells))
        self._report_bad_cells(header, values)
        return values

    def _dates(self, system: System | None) -> list[date | None]:
        if "date" not in self.fields:
            return [None] * len(self.table.lines)
        (header,) = self.fields["date"]
        self._keep(header, "date")
        cells = self.cells[header.index]
        stated = self.hints.date_order
        day_first = stated == "day_first" if stated else is_day_first(cells)
        if day_first is None:
            day_first = system != "imperial"
            message = (
                f"The dates in {quote(header.label)} fit both orders, and were read "
                f"{'day' if day_first else 'month'} first. Send `date_order` to say which."
            )
            self.warnings.append(Notice(code="assumed_date_order", message=message))
        dates = read_dates(cells, day_first)
        self._report_bad_cells(header, dates)
        return dates


def _is_numeric(column: Numbers) -> bool:
    """Whether most of the cells that are not empty hold numbers."""
    counts = [(column.values[cell], count) for cell, count in Counter(column.cells).items()]
    numbers = sum(count for value, count in counts if value.number is not None)
    return numbers > sum(n for v, n in counts if v.number is None and v.kind != "missing")


def _reject_remaining(entries: Entries) -> None:
    for row, level in enumerate(entries.ppv_mm_s):
        if level is None and entries.reason[row] is None:
            entries.reason[row] = (
                "The reading is censored at an unknown level. Send `trigger_mm_s`."
            )
    if is_sum_of_rows_above([entries.distance_m, entries.charge_kg, entries.ppv_mm_s]):
        entries.reason[-1] = "The row is the sum of the rows above it."


def _ppv_kind(choice: Choice, hints: Hints) -> Literal["component", "vector"] | None:
    if len(choice) == 1:
        return hints.ppv_kind or ("vector" if choice[0].meaning.name == "vector_sum" else None)
    if hints.ppv_kind == "vector":
        raise Refusal(
            "no_vector_sum",
            "The components peak at different moments, so they do not give the vector sum. Leave "
            "out `ppv_kind` to use the largest, or name a column of vector sums in `columns`.",
        )
    return "component"
