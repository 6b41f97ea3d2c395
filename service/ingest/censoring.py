"""The PPV of a row: the largest component, and a level for readings that were only marked."""

from collections.abc import Callable, Sequence

from service.core.base import Notice
from service.core.readings import ABOVE, BELOW, EXACT
from service.ingest.cells import Value
from service.ingest.schemas import Entries
from service.ingest.text import fold_name, list_lines


def largest(components: Sequence[Value]) -> Value:
    """The largest of two components may understate the three, so one bad cell spoils the row."""
    if spoiled := [value for value in components if value.kind != "number"]:
        return spoiled[0]
    top = max(components, key=lambda value: (value.number or 0, value.censoring))
    overloaded = any(value.censoring == ABOVE for value in components)
    return Value(top.number, ABOVE) if overloaded else top


def fill_levels(entries: Entries, triggers: Sequence[float | None]) -> list[Notice]:
    """Give each bare `NT` or `overload` the level that it lay beyond, in place.

    Without a stated trigger level, `NT` is below the lowest level of its station: an instrument
    records nothing under its trigger, so that is true whatever the trigger was. Where the station
    has no other reading here, the level is left for the site's log to supply.
    """
    bare = [row for row, level in enumerate(entries.ppv_mm_s) if level is None]
    warnings = []
    for censoring, extreme, rule in (
        (BELOW, min, "no trigger as below the lowest"),
        (ABOVE, max, "an overload as above the highest"),
    ):
        rows = [row for row in bare if entries.censoring[row] == censoring]
        if not rows:
            continue
        folded = {name: name and fold_name(name) for name in set(entries.station)}
        stations = [folded[name] for name in entries.station]
        levels = _levels(entries, stations, censoring, extreme)
        inferred = []
        for row in rows:
            stated = triggers[row] if censoring == BELOW else None
            level = entries.ppv_mm_s[row] = stated or levels.get(stations[row])
            if level and not stated:
                inferred.append(entries.line[row])
        if inferred:
            remedy = (
                "Send the level as `trigger_mm_s`, or put"
                if censoring == BELOW
                else "If you know the level, put"
            )
            message = (
                f"No level is given on {list_lines(inferred)}. We took {rule} PPV of the same "
                f"station. {remedy} it in the cell, as in <0.5 or >31.7."
            )
            warnings.append(Notice(code="assumed_level", message=message))
    return warnings


def _levels(
    entries: Entries,
    stations: Sequence[str | None],
    censoring: int,
    extreme: Callable[[float, float], float],
) -> dict[str | None, float]:
    """By station, with the whole file's under None."""
    levels: dict[str | None, float] = {}
    for number, mark, station in zip(entries.ppv_mm_s, entries.censoring, stations, strict=True):
        if number is not None and mark in (EXACT, censoring):
            for key in (station, None):
                levels[key] = extreme(levels.get(key, number), number)
    return levels
