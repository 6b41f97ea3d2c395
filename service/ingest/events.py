"""Instantel event exports, read from the values in their header. The samples below are not read.

Blastware writes lines of `"Tran PPV : 6.16 mm/s"`, and the Micromate `"TranPPV","6.16 mm/s"`.
"""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from service.core.base import Notice
from service.core.blasting.quantities import to_decibels
from service.core.errors import Refusal
from service.core.readings import ABOVE, BELOW, EXACT
from service.ingest.cells import Marks, Value, read_value
from service.ingest.censoring import largest
from service.ingest.dates import read_dates, read_times
from service.ingest.decoding import decode
from service.ingest.records import Measurement
from service.ingest.schemas import COMPONENTS, Hints
from service.ingest.text import as_label, quote, squash
from service.ingest.units import Unit, unit_named, usual_unit
from service.ingest.vocabulary import understand

_HEAD_BYTES = 2**15
_LONGEST_LINE = 300
_LINE = re.compile(r'"?([A-Za-z][^":,;\t]*)"?[:,;\t](.*)')
_AXES = ("Tran", "Vert", "Long")
_OUT_OF_RANGE = "***"
_SIDES = {EXACT: None, BELOW: "below", ABOVE: "above"}
_MM_S, _PA = unit_named("mm/s"), unit_named("Pa")

_Header = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Event:
    measurement: Measurement
    """With no distance or charge: those in an export are often placeholders."""
    warnings: list[Notice]


def is_event_export(text: str) -> bool:
    return _has_peaks(_header(text[:_HEAD_BYTES]))


def read_event(content: bytes, hints: Hints) -> Event:
    """The PPV is the largest component, or the vector sum if `hints.ppv_kind` says so."""
    try:
        header = _header(decode(content[:_HEAD_BYTES], hints.encoding).text)
    except Refusal:
        header = {}
    if not _has_peaks(header):
        raise _refuse(
            "The file has no Tran, Vert and Long PPV in its header, so it is not an Instantel "
            "event exported as text or CSV. The instrument's own binary files are not read."
        )
    if len(header["tranppv"]) > 1:
        raise _refuse("The file holds several events. Send one at a time.")
    peaks = [_velocity(header, f"{axis} PPV", hints) for axis in _AXES]
    ppv = top = largest(peaks)
    has_sum = hints.ppv_kind == "vector" or _value(_get(header, "Peak Vector Sum")).number
    vector_sum = _velocity(header, "Peak Vector Sum", hints) if has_sum else Value()
    if hints.ppv_kind == "vector":
        ppv = largest([vector_sum, top]) if top.censoring == ABOVE else vector_sum
    frequencies = (
        _value(_get(header, f"{axis} ZC Freq")).number
        for axis, peak in zip(_AXES, peaks, strict=True)
        if peak.number == top.number
    )
    unit = _value(_get(header, "Tran PPV")).unit
    (date,), warnings = read_dates(
        [_get(header, "Event Date")], "Event Date", hints, unit.system if unit else None
    )
    velocities = zip((*COMPONENTS, "vector_sum_mm_s"), (*peaks, vector_sum), strict=True)
    fields = {name: value.number for name, value in velocities if value.censoring == EXACT} | {
        "ppv_mm_s": ppv.number,
        "censoring": _SIDES[ppv.censoring],
        "date": date,
        "time": read_times([_get(header, "Event Time")], alone=True)[0],
        "instrument": as_label(_get(header, "Serial Number").partition(" V ")[0][:100]),
        "frequency_hz": min(filter(None, frequencies), default=None),
        "airblast_db": _airblast(header, warnings),
    }
    try:
        measurement = Measurement.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError:
        raise _refuse("The event's peaks are zero, or beyond what a blast can have.") from None
    return Event(measurement, warnings + _doubts(header))


def _refuse(message: str) -> Refusal:
    return Refusal("unreadable_event", message)


def _header(text: str) -> _Header:
    header: _Header = {}
    for line in text.splitlines():
        if match := _LINE.match(line[:_LONGEST_LINE].strip()):
            header.setdefault(squash(match[1]), []).append(match[2].strip(' \t,;"'))
    return header


def _has_peaks(header: _Header) -> bool:
    return all(squash(f"{axis} PPV") in header for axis in _AXES)


def _get(header: _Header, *keys: str) -> str:
    return next((header[squash(key)][0] for key in keys if squash(key) in header), "")


def _value(text: str) -> Value:
    """An instrument writes no thousands, so a point or a comma is the decimal mark."""
    number = text.partition(" at ")[0]
    return read_value(number, Marks("," if "," in number else "."))


def _velocity(header: _Header, key: str, hints: Hints) -> Value:
    """In mm/s. A channel that reached its range was overloaded."""
    text, limit = _get(header, key), _value(_get(header, "Geo Range"))
    is_out = text.startswith(_OUT_OF_RANGE) or _value(text.partition(" ")[0]) == Value(None, ABOVE)
    value = limit._replace(censoring=ABOVE) if is_out else _value(text)
    if value.number is None or value.kind != "number":
        if is_out:
            return Value(None, ABOVE)
        raise _refuse(f"The event's {key} ({quote(text)}) is not a number.")
    number = value.number * _velocity_unit(header, value, hints).size
    is_clipped = limit.number and number >= limit.number * _velocity_unit(header, limit, hints).size
    return Value(number, ABOVE if is_clipped else value.censoring)


def _velocity_unit(header: _Header, value: Value, hints: Hints) -> Unit:
    stated = hints.units and usual_unit(hints.units, _MM_S)
    unit = value.unit or understand(_get(header, "Units").partition(" and")[0]).unit or stated
    if not unit:
        message = "The event gives its peaks no unit. Send `units` as `metric` or `imperial`."
        raise Refusal("units_needed", message)
    if unit.dimension != "velocity":
        raise _refuse(f"The event's peaks are in {unit.name}, which is not a velocity.")
    return unit


def _airblast(header: _Header, warnings: list[Notice]) -> float | None:
    text = _get(header, "Mic PSPL", "MicL PSPL", "PSPL")
    level, side, unit, kind = _value(text)
    is_weighted = re.search(r"\b[AC][ -]weight", _get(header, "Microphone"), re.IGNORECASE)
    if level and level > 0 and side != BELOW and unit and not is_weighted:
        if unit.dimension == "sound":
            return level
        if unit.dimension == "stress":
            return float(to_decibels(level * unit.size / _PA.size))
    if text.startswith(_OUT_OF_RANGE) or (kind != "missing" and side != BELOW):
        message = f"The microphone's {quote(text)} is no linear peak, so it gives no airblast."
        warnings.append(Notice(code="impossible_airblast", message=message))
    return None


def _doubts(header: _Header) -> list[Notice]:
    doubts = [
        f"Its {axis} sensor did not pass its check."
        for axis in _AXES
        if squash(_get(header, f"{axis} Test Results")) in ("check", "failed")
    ]
    if "histogram" in _get(header, "Event Type").lower():
        doubts.append("It is a histogram, whose peaks may come from any moment of a long record.")
    if "tran2ppv" in header:
        doubts.append("It has a second geophone, and only the first was read.")
    return [Notice(code="doubtful_event", message=f"Look at the event again. {d}") for d in doubts]
