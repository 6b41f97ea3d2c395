"""Dates in the common spellings."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser

from service.ingest.schemas import Cell
from service.ingest.text import tokens

_TIME = re.compile(r"[T\s,]*\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AaPp][Mm]|Z|[-+]\d\d:?\d\d)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?) (\d\d?) \d+")
_SERIAL = re.compile(r"[2-6]\d{4}([.,]\d+)?")
_SERIAL_EPOCH = date(1899, 12, 30)
_LONGEST_DATE = 60
# dateutil fills what a date lacks from a default, so a whole date is one that ignores the default.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class _Months(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del", "年", "月", "日"]  # noqa: RUF012
    MONTHS: Any = [  # noqa: RUF012
        tuple(names.split())
        for names in (
            "jan january ene enero janeiro janv janvier januar januari",
            "feb february febrero fev fevereiro fevr fevrier februar februari",
            "mar march marzo marco mars marz mrz maret",
            "apr april abr abril avr avril",
            "may mayo mai maio mei",
            "jun june junio junho juin juni",
            "jul july julio julho juil juillet juli",
            "aug august ago agosto aout agustus",
            "sep sept september septiembre set setembro septembre",
            "oct october octubre out outubro octobre okt oktober",
            "nov november noviembre novembro novembre",
            "dec december dic diciembre dez dezembro decembre dezember desember",
        )
    ]


_PARSER = parser.parser(_Months())


def read_dates(cells: Sequence[Cell], day_first: bool) -> list[date | None]:
    days = {cell: _without_time(cell) for cell in dict.fromkeys(cells)}
    dates = {day: _read_date(day, day_first) for day in set(days.values())}
    return [dates[days[cell]] for cell in cells]


def is_day_first(cells: Sequence[Cell]) -> bool | None:
    """The order that the dates themselves show. None if it matters and they fit both."""
    days = {_without_time(cell) for cell in dict.fromkeys(cells)}
    matches = (_DAY_AND_MONTH.fullmatch(day) for day in days)
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    lead = sum((first > 12) - (second > 12) for first, second in pairs)
    return lead >= 0 if lead or all(first == second for first, second in pairs) else None


def _without_time(cell: Cell) -> str:
    text = f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
    if _SERIAL.fullmatch(text):
        return text[:5]
    return " ".join(tokens(_TIME.sub(" ", text[:_LONGEST_DATE])))


def _read_date(text: str, day_first: bool) -> date | None:
    if _SERIAL.fullmatch(text):
        return _SERIAL_EPOCH + timedelta(int(text))
    day_first = day_first and not text[:4].isdigit()
    try:
        first, second = (
            _PARSER.parse(text, default, True, dayfirst=day_first) for default in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    return first.date() if first == second and 1900 < first.year < 2200 else None
