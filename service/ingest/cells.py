"""Numbers as people type them: either decimal mark, thousands, units, and censoring marks."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from service.core.readings import ABOVE, BELOW, EXACT
from service.ingest.schemas import Cell, Row
from service.ingest.text import squash, tidy, tokens
from service.ingest.units import Unit, unit_spelled

UNCALCULATED = "#FORMULA!"
"""Stands for a formula that was saved without its value."""
OTHER_MARK = {".": ",", ",": "."}

_LONGEST_NUMBER = 60
_MOST_EVIDENCE = 1000
_PLAIN = {mark: re.compile(rf"-?[0-9]{{1,15}}(?:[{mark}][0-9]{{1,20}})?") for mark in ".,"}
_SIMPLE = re.compile(r"[0-9]{1,15}(?:[.,][0-9]{1,20})?")
_PARTS = re.compile(r"([<>]?)=? ?([-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?) ?(\D.*)?")
_WRITTEN_WITH = {
    decimal: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+"
        rf"|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"  # Indian lakhs: 1,23,456
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, group in OTHER_MARK.items()
}
_SIGNS = str.maketrans("．，＜＞≤≥−－’٫", ".,<><>--'.")
_CENSORING = {"": EXACT, "<": BELOW, ">": ABOVE}

_MISSING = {"", "na", "nan", "nil", "null", "none", "missing", "nodata", "notmeasured", "nona"}
_NO_TRIGGER = (
    "nt dnt nd bdl btl lod loq notrigger notrig nottriggered didnottrigger didnttrigger trigger "
    "untriggered nontrigger noevent belowtrigger belowtriggerlevel undertrigger belowthreshold "
    "belowdetection belowdetectionlimit notdetected nondetect nodetect noactivo noseactivo "
    "nodisparo nodetectado naodisparou naoacionou nondeclenche nichtausgelost 未触发 미계측 불검출"
)
_OVERLOAD = (
    "over overload overloaded overrange overranged outofrange oorange offscale ol saturated "
    "clipped saturado 超量程"
)
_COMPARISONS = {"lessthan": BELOW, "below": BELOW, "under": BELOW, "lt": BELOW} | {
    "greaterthan": ABOVE,
    "morethan": ABOVE,
    "above": ABOVE,
    "gt": ABOVE,
}
# As in "ND<2", "NT (0.5)", "less than 2" and "<0.5 (no trigger)".
_WORDED = re.compile(r"([^\d<>]*?)[ (:,]*([<>]?=? ?[.,]?\d[^()]*?)\)?(?: ?\(([^\d]+)\))?")
_YES = "yes y true si sim oui ja evet ya да 是"
_NO = "no n false nao non nein hayir tidak нет 否"


class Value(NamedTuple):
    """A cell as read. A censored reading may lack its number."""

    number: float | None = None
    censoring: int = EXACT
    unit: Unit | None = None
    kind: Literal["number", "flag", "missing", "ambiguous", "text"] = "number"


_WORDS = {
    squash(word): value
    for words, value in (
        (_NO_TRIGGER, Value(censoring=BELOW)),
        (_OVERLOAD, Value(censoring=ABOVE)),
        (_YES, Value(1.0, kind="flag")),
        (_NO, Value(0.0, kind="flag")),
    )
    for word in words.split()
}
_TELLING = re.compile(
    "[<>≤≥＜＞]|"
    + "|".join(
        word if len(word) > len("dnt") else rf"\b{word}\b"
        for word in [*_COMPARISONS, *(word for word, value in _WORDS.items() if value.censoring)]
    )
)


@dataclass(frozen=True, slots=True)
class Marks:
    """How a column's points and commas are to be read."""

    decimal: str | None = None
    thousands: str | None = None
    """These two settle cells such as 1,250. With neither, such a cell stays ambiguous."""
    stray: str | None = None
    """Not a decimal mark here: among 7.5 and 9.25, the cell 10,11 is more likely a list."""


_UNSETTLED = Marks()


def read_value(cell: Cell, marks: Marks = _UNSETTLED) -> Value:
    if isinstance(cell, float):
        return Value(cell) if math.isfinite(cell) else Value(kind="text")
    if marks.decimal and marks.decimal != marks.stray and _PLAIN[marks.decimal].fullmatch(cell):
        return Value(float(cell.replace(",", ".")))
    if len(cell) > _LONGEST_NUMBER and len(cell.strip()) > _LONGEST_NUMBER:
        return Value(kind="text")
    parts = _split(cell)
    if parts is None:
        return _read_worded(cell, marks) or _read_word(cell)
    unit = unit_spelled(tokens(parts[3])) if parts[3] else None
    readings = _readings(parts[2])
    if parts[3] and unit is None:
        return _read_worded(cell, marks) or Value(kind="text")
    if not readings or list(readings) == [marks.stray]:
        return Value(kind="text")
    number = _settle(parts[2], readings, marks)
    return Value(number, _CENSORING[parts[1]], unit, "ambiguous" if number is None else "number")


def _read_worded(cell: str, marks: Marks) -> Value | None:
    """A level with words before or after it that say on which side the reading lay."""
    parts = _WORDED.fullmatch(tidy(cell).translate(_SIGNS))
    if parts is None:
        return None
    level, words = parts[2], parts[1] or parts[3]
    if not words:
        level, _, words = level.rpartition(" ")
    side = censoring_said(words)
    if not (side and level):
        return None
    value = read_value(level, marks)
    agrees = value.kind in ("number", "ambiguous") and value.censoring in (EXACT, side)
    return value._replace(censoring=side) if agrees else None


def censoring_said(words: str) -> int:
    """The side of its level that words such as "below" or "no trigger" put a reading on."""
    return _COMPARISONS.get(squash(words)) or _read_word(words).censoring


def may_tell_of_censoring(text: str) -> bool:
    """A quick look, since reading every remark in full would take most of a large file's time."""
    return _TELLING.search(text.lower()) is not None or _TELLING.search(squash(text)) is not None


def filled(row: Row) -> list[Cell]:
    return [cell for cell in row if isinstance(cell, float) or cell.strip()]


def as_unit(cell: Cell) -> Unit | None:
    # A capital T is the transverse component far more often than tonnes, and S a spacing.
    return None if cell in ("T", "S") else unit_spelled(tokens(str(cell)[:_LONGEST_NUMBER]))


def is_number(cell: Cell) -> bool:
    if _is_simple_number(cell):
        return True
    value = read_value(cell)
    return value.kind == "ambiguous" or (value.kind == "number" and value.number is not None)


def has_number(cells: Row) -> bool:
    # Reading a text in full is slow, and most rows are settled without.
    return any(map(_is_simple_number, cells)) or any(map(is_number, cells))


def _is_simple_number(cell: Cell) -> bool:
    return isinstance(cell, float) or _SIMPLE.fullmatch(cell) is not None


def decimal_evidence(cells: Iterable[Cell]) -> Counter[str]:
    """For each mark, how many cells are numbers only if it is the decimal mark."""
    marked = [c for c in dict.fromkeys(cells) if isinstance(c, str) and not c.isdigit()]
    sample = marked[:: len(marked) // _MOST_EVIDENCE + 1]
    parts = (_split(cell) for cell in sample if len(cell) <= _LONGEST_NUMBER)
    readings = (_readings(part[2]) for part in parts if part)
    return Counter(mark for reading in readings if len(reading) == 1 for mark in reading)


def _split(cell: str) -> re.Match[str] | None:
    return _PARTS.fullmatch(tidy(cell).translate(_SIGNS).lstrip("'"))


def _readings(digits: str) -> dict[str, float]:
    """The number under each decimal mark that gives one."""
    readings = {
        decimal: float(re.sub(f"[{OTHER_MARK[decimal]}' ]", "", digits).replace(",", "."))
        for decimal, pattern in _WRITTEN_WITH.items()
        if pattern.fullmatch(digits)
    }
    return {decimal: number for decimal, number in readings.items() if math.isfinite(number)}


def _settle(digits: str, readings: dict[str, float], marks: Marks) -> float | None:
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    mark = "." if "." in digits else ","
    if mark == marks.decimal:
        return readings[mark]
    return readings[OTHER_MARK[mark]] if mark == marks.thousands else None


@lru_cache(maxsize=4096)
def _read_word(cell: str) -> Value:
    word = squash(cell)
    return Value(kind="missing") if word in _MISSING else _WORDS.get(word, Value(kind="text"))
