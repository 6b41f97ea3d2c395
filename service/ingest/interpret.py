"""From the table of a monitoring log to entries."""

from collections import Counter
from dataclasses import replace
from datetime import date
from datetime import time as Time
from itertools import chain

from service.core.errors import Refusal
from service.ingest.cells import Value
from service.ingest.censoring import fill_levels, largest
from service.ingest.column_mapping import INPUT_USES, Fields, Placement, own_name, place_columns
from service.ingest.columns import (
    Numbers,
    choose_system,
    require_ppv_unit,
    require_units,
    unit_warnings,
)
from service.ingest.dates import read_dates, read_times
from service.ingest.details import can_be_located, drop_impossible, drop_misplaced
from service.ingest.find_table import Table, skipped_numbers
from service.ingest.further_columns import read_details
from service.ingest.headers import READINGS, is_bare_mic
from service.ingest.marks import apply_marks
from service.ingest.own_exports import without_bookkeeping
from service.ingest.ppv_kinds import settle_kind
from service.ingest.rows import fault
from service.ingest.schemas import Entries, Hints, Intake
from service.ingest.station_groups import unstack
from service.ingest.summaries import without_summaries
from service.ingest.table_reader import TableReader
from service.ingest.text import quote
from service.ingest.units import System
from service.ingest.wrong_files import refuse_samples

_ROWS_SHOWING_LANGUAGE = 20
_SOUND_DB = range(80, 150)
_MISSING = Value(kind="missing")


def interpret(table: Table, hints: Hints) -> Intake:
    reader = unstack(without_summaries(TableReader(without_bookkeeping(table), hints)))
    refuse_samples(reader)
    placement = place_columns(reader.table.headers, hints)
    if not table.rows:
        raise Refusal("no_rows", "There are no rows of readings below the header.")
    reader.warnings += placement.warnings + skipped_numbers(reader.table)
    for header in chain(placement.others, *placement.fields.values()):
        reader.describe(header, None)

    fields, count = placement.fields, len(reader.table.lines)
    _ask_if_charge_is_sound(reader, fields)
    read, system = _with_units(reader, fields)
    readings = [column for columns in read.values() for column in columns]
    features = _features(reader, placement, system)
    triggers = _triggers(reader, fields, readings[-1])
    details = read_details(reader, fields, system, readings[-1])
    reasons = reader.faults(readings)
    dates, times = _moments(reader, fields, system)
    if any(at is not None for at in times):
        details["time"] = times
    entries = Entries(
        part=[1] * count,
        line=reader.table.lines,
        reason=reasons,
        blast_id=reader.labels(fields, "blast_id"),
        station=reader.labels(fields, "station"),
        date=dates,
        features=features,
        details=details,
    )
    for name in READINGS:
        _add_reading(reader, placement, entries, name, read.get(name, []))
    # A column of yes and no may have turned out to be censoring.
    for name in features.keys() - {column.name for column in reader.columns.values()}:
        del features[name]
    reader.warnings += fill_levels(entries, triggers) + drop_impossible(entries)
    reader.warnings += drop_misplaced(entries)
    kind = settle_kind(reader, fields, entries)
    warnings = unit_warnings(reader.assumed, readings, hints) + reader.warnings
    return Intake(reader.part(), entries, warnings, kind)


def _ask_if_charge_is_sound(reader: TableReader, fields: Fields) -> None:
    """A bare "MIC" after the PPV, with values that all lie where a microphone's do, may be one."""
    for header in filter(is_bare_mic, fields.get("charge_kg", ())):
        levels = [value.number for value in reader.numbers(header).values.values() if value.number]
        is_named = any(key.startswith("charge_") for key in reader.hints.columns)
        follows = header.index > fields["ppv_mm_s"][0].index
        if follows and not is_named and all(level in _SOUND_DB for level in map(round, levels)):
            raise Refusal(
                "columns_needed",
                f"Column {quote(header.label)} may be the microphone's level and not the charge "
                'per delay. Send `columns` with "charge_kg" as the header of the charge.',
            )


def _with_units(
    reader: TableReader, fields: Fields
) -> tuple[dict[str, list[Numbers]], System | None]:
    """The columns of distance, charge and PPV, and the system for columns that give no unit."""
    table = reader.table
    read = {name: list(map(reader.numbers, fields[name])) for name in READINGS if name in fields}
    system = choose_system([c for cs in read.values() for c in cs], table.headers, reader.hints)
    if system == "metric" and not reader.hints.units:
        top = table.sheet.rows[
            : table.sheet.lines.index(table.header_line) + _ROWS_SHOWING_LANGUAGE
        ]
        require_ppv_unit(read["ppv_mm_s"][0], table.headers, top)
    read = {name: [reader.with_unit(c, system) for c in cs] for name, cs in read.items()}
    require_units([column for columns in read.values() for column in columns])
    return read, system


def _add_reading(
    reader: TableReader, placement: Placement, entries: Entries, name: str, columns: list[Numbers]
) -> None:
    """Fill in the distance, the charge or the PPV. Rows that have none get their reason."""
    count = len(entries.line)
    converted = [reader.required_values(column, name) for column in columns]
    values, cells = (
        (converted[0], columns[0].cells) if columns else ([_MISSING] * count, [""] * count)
    )
    if len(columns) > 1:
        values = list(map(largest, zip(*converted, strict=True)))
        joined = zip(*(column.cells for column in columns), strict=True)
        cells = [" / ".join(map(str, components)) for components in joined]
    if name == "ppv_mm_s":
        apply_marks(reader, placement, values, entries.reason)
    for row, (value, cell) in enumerate(zip(values, cells, strict=True)):
        if reason := fault(name, value, cell):
            values[row] = _MISSING
            if value.kind != "missing" or not _site_may_supply(name, entries, row):
                entries.reason[row] = entries.reason[row] or reason
    getattr(entries, name).extend(value.number for value in values)
    if name == "ppv_mm_s":
        entries.censoring.extend(value.censoring for value in values)


def _site_may_supply(name: str, entries: Entries, row: int) -> bool:
    if name == "distance_m" and can_be_located(entries, row):
        return True
    return name != "ppv_mm_s" and entries.blast_id[row] is not None


def _features(
    reader: TableReader, placement: Placement, system: System | None
) -> dict[str, list[float | None]]:
    named = [choice[0] for choice in placement.fields.values()]
    features: dict[str, list[float | None]] = {}
    for header in (h for h in named + placement.others if h.meaning.use in INPUT_USES):
        column = reader.numbers(header)
        if not _is_numeric(column):
            reader.describe(replace(header, meaning=replace(header.meaning, use="ignored")), None)
            continue
        name = header.meaning.name
        column = reader.with_unit(column, system) if name else column
        if name is None or (header.meaning.kept_in and not column.unit):
            name = own_name(header, set(features))
            as_written = replace(header.meaning, kept_in=None)
            column = replace(column, header=replace(header, meaning=as_written))
        features[name] = reader.optional_numbers(column, name)
    return features


def _is_numeric(column: Numbers) -> bool:
    """Whether most of the cells that are not empty hold numbers."""
    counts = [(column.values[cell], count) for cell, count in Counter(column.cells).items()]
    numbers = sum(count for value, count in counts if value.number is not None)
    return numbers > sum(n for v, n in counts if v.number is None and v.kind != "missing")


def _triggers(reader: TableReader, fields: Fields, ppv: Numbers) -> list[float | None]:
    stated = reader.hints.trigger_mm_s
    if "trigger_mm_s" not in fields:
        return [stated] * len(reader.table.lines)
    column = reader.numbers(fields["trigger_mm_s"][0])
    levels = reader.optional_numbers(replace(column, unit=column.unit or ppv.unit), "trigger_mm_s")
    return [stated if fault("ppv_mm_s", Value(x or 0), "") else x for x in levels]


def _moments(
    reader: TableReader, fields: Fields, system: System | None
) -> tuple[list[date | None], list[Time | None]]:
    """Dates and times of day. Either column may hold both."""
    dates: list[date | None] = [None] * len(reader.table.lines)
    times: list[Time | None] = [None] * len(reader.table.lines)
    for name in filter(fields.__contains__, ("time", "date")):
        (header,) = fields[name]
        cells = reader.cells[header.index]
        reader.describe(header, name)
        if name == "date" or "date" not in fields:
            dates, warnings = read_dates(cells, header.label, reader.hints, system)
            reader.warnings += warnings
        found = read_times(cells, alone=name == "time")
        times = [earlier or at for earlier, at in zip(times, found, strict=True)]
        if name == "date" or any(found):
            reader.report_bad_cells(header, dates if name == "date" else found)
    return dates, times
