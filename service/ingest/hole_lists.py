"""From the table of a design tool's export to the charged holes of one blast."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from service.core.base import Notice
from service.core.errors import Refusal
from service.errors import TooLarge
from service.ingest.cells import Value
from service.ingest.column_mapping import Fields, named_by_caller, place_columns
from service.ingest.columns import Numbers, choose_system, require_units, unit_warnings
from service.ingest.details import are_degrees, refuse_degrees
from service.ingest.find_table import Table, skipped_numbers
from service.ingest.headers import choices
from service.ingest.hole_faults import refuse_bad_rows
from service.ingest.limits import MAX_HOLES
from service.ingest.schemas import Hints, HoleList, ListedHole
from service.ingest.table_reader import TableReader
from service.ingest.text import fold_name, list_lines, quote
from service.ingest.units import unit_named
from service.ingest.vocabulary import HOLES

_WIDEST_IN_DEGREES = 0.1
# No blast of several holes is over in less, and none lasts longer.
_SHORTEST_MS, _LONGEST_MS = 30, 30_000
_FEWEST_SHARING_A_DELAY = 4
_MOST_RELATIVE_DELAYS = 6


def interpret_holes(table: Table, hints: Hints, blast_id: str | None) -> HoleList:
    reader = _one_blast(TableReader(table, hints), blast_id)
    placement = place_columns(table.headers, hints, HOLES, _agreeing_charges(reader))
    fields, lines = placement.fields, reader.table.lines
    if len(lines) > MAX_HOLES:
        raise TooLarge("too_many_holes", f"The blast has over {MAX_HOLES:,} holes.")
    reader.warnings += placement.warnings + skipped_numbers(table)
    if notes := table.skipped.get("note"):
        message = f"The text on {list_lines(notes, 20)} was taken for notes, and not for holes."
        reader.warnings.append(Notice(code="lines_skipped", message=message))
    for header in table.headers:
        reader.describe(replace(header, meaning=replace(header.meaning, use="ignored")), None)

    read = {
        n: list(map(reader.numbers, fields[n])) for n in (*HOLES.required, "z_m") if n in fields
    }
    _refuse_degrees(read["x_m"][0], read["y_m"][0])
    system = choose_system([c for cs in read.values() for c in cs], table.headers, hints)
    read = {name: [reader.with_unit(c, system) for c in cs] for name, cs in read.items()}
    read["time_ms"] = [_with_time_unit(reader, read["time_ms"][0])]
    columns = [column for found in read.values() for column in found]
    require_units(columns)
    values = {name: _merged(reader, read[name], name) for name in HOLES.required}
    none = [None] * len(lines)
    heights = reader.optional_numbers(read["z_m"][0], "z_m") if "z_m" in read else none
    ids = [name and re.sub(r"^(\d+)\.0$", r"\1", name) for name in reader.labels(fields, "id")]

    charged = [row for row, charge in enumerate(values["charge_kg"]) if charge.number != 0]
    refuse_bad_rows(reader, read, values, charged)
    x, y, charge, time = ([value.number or 0.0 for value in found] for found in values.values())
    holes = [
        ListedHole(lines[r], ids[r], x[r], y[r], heights[r], charge[r], time[r]) for r in charged
    ]
    if empty := sorted(set(lines) - {hole.line for hole in holes}):
        message = f"Holes with a charge of 0 were left out: {list_lines(empty, 20)}."
        reader.warnings.append(Notice(code="uncharged_holes", message=message))
    warnings = unit_warnings(reader.assumed, columns, hints) + reader.warnings
    return HoleList(holes, reader.part(), warnings)


def _one_blast(reader: TableReader, blast_id: str | None) -> TableReader:
    """Of a file that lists several blasts, the rows of the one with this id."""
    table, hints = reader.table, reader.hints
    placed = named_by_caller(table.headers, hints, HOLES).get("blast_id")
    found = choices(table.headers, "blast_id") if placed is None else [placed]
    if len(found) != 1 or not found[0]:
        return reader
    labels = TableReader(table, hints).labels({"blast_id": found[0]}, "blast_id")
    names = {fold_name(label): label for label in labels if label}
    if len(names) < 2:
        return reader
    wanted = fold_name(blast_id or "")
    if wanted not in names or None in labels:
        raise Refusal(
            "several_blasts",
            f"Column {quote(found[0][0].label)} names several blasts, such as "
            f"{', '.join(map(quote, list(names.values())[:5]))}. Use one as the blast's id, "
            "and name it on each of its rows. If they are fired as one, send `columns` as "
            '{"blast_id": null}.',
        )
    rows = [row for row, label in enumerate(labels) if fold_name(label or "") == wanted]
    chosen = replace(
        table, lines=[table.lines[r] for r in rows], rows=[table.rows[r] for r in rows]
    )
    narrowed = TableReader(chosen, hints)
    message = f"The file lists {len(names):,} blasts. Only {quote(names[wanted])} was read."
    narrowed.warnings.append(Notice(code="other_blasts_skipped", message=message))
    return narrowed


def _agreeing_charges(reader: TableReader) -> Fields:
    """Several columns of charges leave no question if they never give a hole two different ones."""
    headers = [header for (header,) in choices(reader.table.headers, "charge_kg")]
    columns = [column for column in map(reader.numbers, headers) if any(_numbers(column))]
    # Two decks may weigh the same. A design and its loading are one charge told twice.
    is_told_twice = sum("planned" in c.header.meaning.concepts for c in columns) == len(columns) - 1
    for charges in zip(*map(_numbers, columns), strict=True):
        given = [charge for charge in charges if charge]
        if len(set(given) if is_told_twice else given) > 1:
            return {}
    return {"charge_kg": tuple(c.header for c in columns)} if columns and len(headers) > 1 else {}


def _numbers(column: Numbers) -> list[float]:
    """As written, with 0 for a cell that holds none."""
    values = map(column.values.__getitem__, column.cells)
    return [value.number if value.number and value.kind == "number" else 0 for value in values]


def _merged(reader: TableReader, columns: list[Numbers], name: str) -> list[Value]:
    """Of several columns, the one that has a number. A cell that cannot be read spoils its row."""

    def rank(value: Value) -> tuple[bool, float, bool]:
        return (
            value.kind not in ("number", "missing"),
            abs(value.number or 0),
            value.kind == "number",
        )

    converted = [reader.required_values(column, name) for column in columns]
    return [max(values, key=rank) for values in zip(*converted, strict=True)]


def _refuse_degrees(x: Numbers, y: Numbers) -> None:
    eastings, northings = ([n for n in _numbers(column) if n] for column in (x, y))
    if eastings and northings and are_degrees(eastings, northings, _WIDEST_IN_DEGREES):
        raise refuse_degrees()


def _with_time_unit(reader: TableReader, column: Numbers) -> Numbers:
    """Firing times with no unit are in ms, unless they look like something else."""
    label = column.header.label
    times = Counter(time for time in _numbers(column) if time >= 0)
    few = 0 < len(times) <= min(_MOST_RELATIVE_DELAYS, times.total() / _FEWEST_SHARING_A_DELAY)
    is_linked = any("link" in header.meaning.concepts for header in reader.table.headers)
    if column.header.meaning.weak and (few or is_linked):
        raise Refusal(
            "columns_needed",
            f"Column {quote(label)} may be the delay from one hole to the next. "
            "Each hole needs its firing time from the start of the blast. "
            f"Send `columns` with the right header, in the form {_naming('time_ms', label)}.",
        )
    if column.unit:
        return column
    span = max(times, default=0) - min(times, default=0)
    is_finely_spaced = any(b - a <= 1 or b % 1 for a, b in pairwise(sorted(times)))
    is_named = "time_ms" in reader.hints.columns
    if not is_named and (span > _LONGEST_MS or (span < _SHORTEST_MS and is_finely_spaced)):
        raise Refusal(
            "units_needed",
            f"The file does not give the unit of {quote(label)}, and a blast of {span:g} ms "
            f"is unlikely. Send `columns` as {_naming('time_s', label)} for seconds, or with "
            "`time_ms` or `time_usec`. Delay numbers must be turned into times first.",
        )
    return replace(column, unit=unit_named("ms"))


def _naming(name: str, label: str) -> str:
    return json.dumps({name: label}, ensure_ascii=False)
