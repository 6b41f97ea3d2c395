"""A log's further columns: the instrument, components, frequency, airblast and positions."""

from dataclasses import replace
from itertools import pairwise
from typing import cast

from service.core.base import Notice
from service.core.blasting.quantities import to_decibels
from service.core.readings import ABOVE, BELOW, POSITION_FIELDS
from service.ingest.column_mapping import Fields
from service.ingest.columns import Numbers, require_unambiguous, require_units
from service.ingest.details import Measures, positions_are_degrees, refuse_degrees
from service.ingest.headers import Header
from service.ingest.limits import READING_RANGES
from service.ingest.schemas import COMPONENTS, Details
from service.ingest.table_reader import TableReader
from service.ingest.text import quote
from service.ingest.units import System, unit_named

_HIGHEST_PPV = READING_RANGES["ppv_mm_s"][1]


def read_details(
    reader: TableReader, fields: Fields, system: System | None, ppv: Numbers
) -> Details:
    measures = _velocities(reader, fields, ppv)
    measures |= _frequency(reader, fields, measures)
    measures |= _airblast(reader, fields)
    measures |= _positions(reader, fields, system)
    details = cast(Details, {n: v for n, v in measures.items() if v.count(None) < len(v)})
    if "instrument" in fields:
        details["instrument"] = reader.labels(fields, "instrument")
    return details


def _unplaced(reader: TableReader, fields: Fields, name: str) -> list[Header]:
    """The columns of this meaning that no field has taken."""
    taken = {header.index for choice in fields.values() for header in choice}
    return [h for h in reader.table.headers if h.meaning.name == name and h.index not in taken]


def _velocities(reader: TableReader, fields: Fields, ppv: Numbers) -> Measures:
    """The components and the vector sum, whether or not the PPV was taken from them."""
    indexes = [header.index for header in fields["ppv_mm_s"]]
    as_ppv = [reader.table.headers[index] for index in indexes]
    spare = _unplaced(reader, fields, "component") + _unplaced(reader, fields, "vector_sum")
    found: dict[str, list[Header]] = {}
    for header in as_ppv + spare:
        if header.meaning.name == "vector_sum":
            found.setdefault("vector_sum_mm_s", []).append(header)
        elif header.meaning.name == "component" and header.meaning.axis is not None:
            found.setdefault(COMPONENTS[header.meaning.axis], []).append(header)
    has_three = found.keys() >= set(COMPONENTS)
    measures = {}
    for name, (header, *rivals) in found.items():
        # A lone "Long" may be a longitude.
        if not rivals and (has_three or name not in COMPONENTS or header.meaning.unit):
            as_outcome = replace(header, meaning=replace(header.meaning, use="outcome"))
            column = reader.numbers(as_outcome)
            column = replace(column, unit=column.unit or ppv.unit)
            values = reader.optional_numbers(column, name, quiet=header.index in indexes)
            measures[name] = [v if v is None or 0 <= v <= _HIGHEST_PPV else None for v in values]
    return measures


def _frequency(reader: TableReader, fields: Fields, velocities: Measures) -> Measures:
    """That of the largest component. Where the file does not show which that is, the lowest."""
    headers = reader.table.headers
    found = [*fields.get("frequency_hz", ())]
    if "frequency_hz" not in reader.hints.columns:
        found = _unplaced(reader, fields, "frequency_hz")
        # The microphone's own frequency follows its level.
        ground = [h for h in found if "airblast" not in (headers[h.index - 1].meaning.name or "")]
        found = [h for h in found if h.is_our_name] or ground or found
    if not found:
        return {}
    # An instrument shows >100 where it cannot count faster. Limits rise with frequency.
    columns = [
        reader.optional_numbers(reader.numbers(h), "frequency_hz", (BELOW, ABOVE)) for h in found
    ]
    axes = [_axis_of_frequency(header, headers) for header in found]
    if len(columns) == 1:
        return {"frequency_hz": columns[0]}
    components = [velocities.get(name) for name in COMPONENTS]
    frequencies: list[float | None] = []
    for row, values in enumerate(zip(*columns, strict=True)):
        peaks = [(column[row] or 0) if column else 0 for column in components]
        top = [axis for axis, peak in enumerate(peaks) if peak == max(peaks)]
        fitting = (v for v, axis in zip(values, axes, strict=True) if v and axis in (None, *top))
        frequencies.append(min(fitting, default=None))
    return {"frequency_hz": frequencies}


def _axis_of_frequency(header: Header, headers: list[Header]) -> int | None:
    """Its own, or that of the component before it where each component is followed by one."""
    followed = [
        before
        for before, after in pairwise(headers)
        if (before.meaning.name, after.meaning.name) == ("component", "frequency_hz")
    ]
    inherited = {h.index + 1: h.meaning.axis for h in followed if len(followed) == len(COMPONENTS)}
    return inherited.get(header.index) if header.meaning.axis is None else header.meaning.axis


def _airblast(reader: TableReader, fields: Fields) -> Measures:
    """In dB. An overloaded microphone counts at its limit: leaving it out would understate."""
    for header in reader.table.headers:
        if header.meaning.use == "outcome" and _is_weighted(header):
            message = f"Column {quote(header.label)} is no linear peak, so it gives no airblast."
            reader.warnings.append(Notice(code="impossible_airblast", message=message))
    choice = fields.get("airblast_db") or fields.get("airblast_pa")
    if not choice or _is_weighted(choice[0]):
        return {}
    column = reader.numbers(choice[0])
    typed = {value.unit for value in column.values.values() if value.unit}
    unit = column.unit or (typed.pop() if len(typed) == 1 else None)
    if unit is None:
        column = replace(column, unit=unit_named("dB"))
        reader.assumed.append(column)
    elif unit.dimension in ("sound", "stress"):
        kept_in = unit_named("dB" if unit.dimension == "sound" else "Pa")
        header = replace(column.header, meaning=replace(column.header.meaning, kept_in=kept_in))
        column = replace(column, header=header, unit=unit)
    levels = reader.optional_numbers(column, "airblast_db", (ABOVE,))
    if unit and unit.dimension == "stress":
        levels = [float(to_decibels(level)) if level and level > 0 else None for level in levels]
    return {"airblast_db": levels}


def _is_weighted(header: Header) -> bool:
    unit = header.meaning.unit
    return "weighted" in header.meaning.concepts or bool(unit and unit.name == "dB(A)")


def _positions(reader: TableReader, fields: Fields, system: System | None) -> Measures:
    """Beside a distance, doubtful positions are left out. In its place, they are refused."""
    needed = "distance_m" not in fields
    read = {name: reader.numbers(fields[name][0]) for name in POSITION_FIELDS if name in fields}
    if "blast_x_m" not in read and any(_may_be_channel(column) for column in read.values()):
        read = {}
    columns = {name: reader.with_unit(column, system) for name, column in read.items()}
    if needed:
        require_units(list(columns.values()))
        for column in columns.values():
            require_unambiguous(column, reader.table.lines)
    positions = {n: reader.optional_numbers(c, n) for n, c in columns.items() if c.unit}
    if not positions_are_degrees(positions):
        return positions
    if needed:
        raise refuse_degrees()
    message = f"{refuse_degrees().message} The distances were used without them."
    reader.warnings.append(Notice(code="geographic_coordinates", message=message))
    for column in columns.values():
        reader.describe(column.header, None)
    return {}


def _may_be_channel(column: Numbers) -> bool:
    """With no unit, "Geophone X" is as likely a component as an easting."""
    return column.unit is None and column.header.meaning.concepts >= {"instrument", "x"}
