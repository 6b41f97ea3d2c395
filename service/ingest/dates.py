"""Dates and times of day in the common spellings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

from dateutil import parser

from service.core.base import Notice
from service.ingest.schemas import Cell, Hints
from service.ingest.text import as_text, quote, tokens
from service.ingest.units import System

_AFTER_NOON = ("p", "下午", "오후", "午後")
_HALF = r"(?:\s*(?P<half>[ap])\.? ?m\b\.?)?"
_TIME = re.compile(
    r"[T\s,]*(?:(?P<lead>上午|下午|오전|오후|午前|午後)\s*)?"
    r"(?P<hour>\d\d?)[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    + _HALF
    # The site's clock is taken as written, so a zone is dropped.
    + r"(?:\s*(?:UTC|Z|hrs?|h|Uhr|(?!OCT|SEPT|SET|OUT|OKT)(?-i:[A-Z]{2,4}T))\b)?"
    r"(?:\s*[-+]\d\d(?::?\d\d)?$)?",
    re.IGNORECASE,
)
# 16.31, 1631 and 5.04PM are times only in a column of times.
_BARE_TIME = re.compile(
    r"(?P<hour>\d\d?)\.?(?P<minute>\d\d)(?:\.(?P<second>\d\d))?" + _HALF + r"(?: ?hrs?)?",
    re.IGNORECASE,
)
_DAY_FRACTION = re.compile(r"(?:0|[2-6]\d{4})[.,](\d+)")
# What workbooks and most programs give. It needs none of the slow general reading.
_ISO = re.compile(r"(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?")
_PACKED = re.compile(r"(\d\d)(\d\d)(\d\d|(?:19|20)\d\d)")
_DAY_AND_MONTH = re.compile(r"(\d\d?) (\d\d?) \d+")
_SERIAL = re.compile(r"[2-6]\d{4}([.,]\d+)?")
_SERIAL_EPOCH = date(1899, 12, 30)
_LONGEST_DATE = 60
# dateutil fills what a date lacks from a default, so a whole date is one that ignores the default.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class _Months(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del", *tokens("年 月 日 년 월 일 г")]  # noqa: RUF012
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


def read_dates(
    cells: Sequence[Cell], label: str, hints: Hints, system: System | None
) -> tuple[list[date | None], list[Notice]]:
    """The order is the caller's, or the one that the dates show, or else the system's usual one."""
    days = {cell: _without_time(cell) for cell in dict.fromkeys(cells)}
    texts = set(days.values())
    # A spreadsheet drops the first zero of 040324, which then looks like a serial number.
    is_packed = any(len(text) == 6 and text.isdigit() for text in texts)
    spaced = {text: _unpacked(text, is_packed) for text in texts}
    order, warnings = hints.date_order or _order_shown(list(spaced.values())), []
    if order is None:
        order = "month_first" if system == "imperial" else "day_first"
        message = (
            f"The dates in {quote(label)} fit more than one order, and were read "
            f"{order.replace('_', ' ')}. Send `date_order` to say which."
        )
        warnings.append(Notice(code="assumed_date_order", message=message))
    dates = {text: _read_date(spaced[text], order) for text in texts}
    return [dates[days[cell]] for cell in cells], warnings


def read_times(cells: Sequence[Cell], *, alone: bool) -> list[time | None]:
    """`alone` is for a column of times, and not for one of dates."""
    times = {
        cell: _read_time(as_text(cell)[:_LONGEST_DATE], alone) for cell in dict.fromkeys(cells)
    }
    return list(map(times.__getitem__, cells))


def _read_time(text: str, alone: bool) -> time | None:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return time.fromisoformat(text[11:]) if text[11:] else None
    if fraction := _DAY_FRACTION.fullmatch(text):
        seconds = min(round(float(f"0.{fraction[1]}") * 86_400), 86_399)
        return (datetime.min + timedelta(seconds=seconds)).time()
    match = _TIME.search(text) or (_BARE_TIME.fullmatch(text) if alone else None)
    if match is None:
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    half = (match["half"] or match.groupdict().get("lead") or "").lower()
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half in _AFTER_NOON)
    return time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None


def _order_shown(days: list[str]) -> str | None:
    """None if it matters and the dates fit both orders."""
    matches = (_DAY_AND_MONTH.fullmatch(day) for day in days)
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    lead = sum((first > 12) - (second > 12) for first, second in pairs)
    # 240304, 240311 and 240402 are more likely three days of one year than of three.
    years_first = len({first for first, _ in pairs}) < len({d[-2:] for d in days if len(d) == 8})
    if (years_first and lead > 0) or not (lead or all(first == second for first, second in pairs)):
        return None
    return "day_first" if lead >= 0 else "month_first"


def _without_time(cell: Cell) -> str:
    text = f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
    if _SERIAL.fullmatch(text):
        return text[:5]
    if _ISO.fullmatch(text):
        return text[:10]
    return _words_of_date(_TIME.sub(" ", text[:_LONGEST_DATE]))


@lru_cache(maxsize=4096)
def _words_of_date(text: str) -> str:
    return " ".join(tokens(text))


def _unpacked(text: str, is_packed: bool) -> str:
    """040324 as 04 03 24. 20240304 stays whole, as no month is the 24th."""
    padded = f"0{text}" if len(text) == 7 or (is_packed and len(text) == 5) else text
    match = _PACKED.fullmatch(padded)
    return " ".join(match.groups()) if match else text


def _read_date(text: str, order: str) -> date | None:
    if _SERIAL.fullmatch(text):
        return _SERIAL_EPOCH + timedelta(int(text))
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    day_first = order == "day_first" and not text[:4].isdigit()
    try:
        first, second = (
            _PARSER.parse(text, default, True, dayfirst=day_first, yearfirst=order == "year_first")
            for default in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    return first.date() if first == second and 1900 < first.year < 2200 else None
