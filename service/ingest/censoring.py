"""The PPV of a row: the largest component, and a level for readings that were only marked."""

from collections.abc import Callable, Sequence

from service.core.base import Notice
from service.core.readings import ABOVE, BELOW, EXACT
from service.ingest.cells import Value
from service.ingest.text import list_lines


def largest(components: Sequence[Value]) -> Value:
    """The largest of two components may understate the three, so one bad cell spoils the row."""
    if spoiled := [value for value in components if value.kind != "number"]:
        return spoiled[0]
    top = max(components, key=lambda value: (value.number or 0, value.censoring))
    overloaded = any(value.censoring == ABOVE for value in components)
    return Value(top.number, ABOVE) if overloaded else top


def fill_levels(
    ppv: list[Value],
    stations: Sequence[str | None],
    triggers: Sequence[float | None],
    lines: Sequence[int],
) -> list[Notice]:
    """Give each bare `NT` or `overload` the level that it lay beyond, in place.

    Without a stated trigger level, `NT` is below the lowest level of its station: an instrument
    records nothing under its trigger, so that is true whatever the trigger was.
    """
    warnings = []
    for censoring, extreme, rule in (
        (BELOW, min, "no trigger as below the lowest"),
        (ABOVE, max, "an overload as above the highest"),
    ):
        marked = Value(censoring=censoring)
        rows = [row for row, value in enumerate(ppv) if value == marked]
        levels = _levels(ppv, stations, censoring, extreme) if rows else {}
        inferred = []
        for row in rows:
            stated = triggers[row] if censoring == BELOW else None
            level = stated or levels.get(stations[row]) or levels.get(None)
            ppv[row] = Value(level, censoring)
            if level and not stated:
                inferred.append(lines[row])
        if inferred:
            remedy = (
                "Send the level as `trigger_mm_s`, or put"
                if censoring == BELOW
                else "If you know the level, put"
            )
            message = (
                f"No level is given on {list_lines(inferred)}. We took {rule} PPV of the same "
                f"station, or else of the file. {remedy} it in the cell, as in <0.5 or >31.7."
            )
            warnings.append(Notice(code="assumed_level", message=message))
    return warnings


def _levels(
    ppv: list[Value],
    stations: Sequence[str | None],
    censoring: int,
    extreme: Callable[[float, float], float],
) -> dict[str | None, float]:
    """By station, with the whole file's under None."""
    levels: dict[str | None, float] = {}
    for (number, mark, *_), station in zip(ppv, stations, strict=True):
        if number is not None and mark in (EXACT, censoring):
            for key in (station, None):
                levels[key] = extreme(levels.get(key, number), number)
    return levels
