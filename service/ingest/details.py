"""Checks on the further columns of readings, whether they came from a file or as JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Literal, cast

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT, POSITION_FIELDS
from service.ingest.schemas import COMPONENTS, Entries
from service.ingest.text import list_lines

Measures = dict[str, list[float | None]]

_RANGES = {"frequency_hz": (0.1, 10_000), "airblast_db": (70, 180)}
# Blasting microphones start at about 88 dB. A column that is mostly below is background sound.
_QUIETEST_USUAL_AIRBLAST_DB = 80
# Instruments print three or four figures, and people copy two or three.
_ROUNDING = 0.01
_WIDEST_IN_DEGREES = 1.0
# A blast's middle may be logged beside the distance to its edge. Feet for metres give 3.3.
_WIDEST_DISAGREEMENT = 2.5
_MOST_COMPARED = 1000


def measures(entries: Entries) -> Measures:
    """The details, for use with the name of a numeric one that is not known until run time."""
    return cast(Measures, entries.details)


def drop_impossible(entries: Entries) -> list[Notice]:
    """Empty the frequencies and airblast levels that no blast can have, in place."""
    warnings = []
    for name, (low, high) in _RANGES.items():
        values = measures(entries).get(name, [])
        given = {row: value for row, value in enumerate(values) if value is not None}
        rows = [row for row, value in given.items() if not low <= value <= high]
        cause = f"lies outside {low:g} to {high:g}"
        if name == "airblast_db" and given and median(given.values()) < _QUIETEST_USUAL_AIRBLAST_DB:
            rows = list(given)
            cause = f"is mostly under {_QUIETEST_USUAL_AIRBLAST_DB} dB, too low for a linear peak"
        for row in rows:
            values[row] = None
        if rows:
            lines = list_lines([entries.line[row] for row in rows], 20)
            message = f"`{name}` {cause}, so it was left empty on {lines}. The rows were kept."
            warnings.append(Notice(code=f"impossible_{name.partition('_')[0]}", message=message))
    return warnings


def drop_misplaced(entries: Entries) -> list[Notice]:
    """Remove positions that contradict most of the distances, as in another unit or grid."""
    details = measures(entries)
    if not details.keys() >= {"blast_x_m", "station_x_m"}:
        return []
    none = [None] * len(entries.line)
    ratios = []
    for distance, *places in zip(
        entries.distance_m, *(details.get(n, none) for n in POSITION_FIELDS), strict=True
    ):
        x, y, z = (
            None if a is None or b is None else a - b
            for a, b in zip(places[:3], places[3:], strict=True)
        )
        if distance and x is not None and y is not None:
            # The log may measure in plan or on the slant.
            ratios.append(min(max(distance, math.hypot(x, y)), math.hypot(x, y, z or 0)) / distance)
            if len(ratios) == _MOST_COMPARED:
                break
    if not ratios or 1 / _WIDEST_DISAGREEMENT < median(ratios) < _WIDEST_DISAGREEMENT:
        return []
    for name in POSITION_FIELDS:
        details.pop(name, None)
    message = (
        f"The positions lie {median(ratios):.3g} times as far apart as the distances say, so they "
        "were left out. Check the units of both, and that the positions are on one grid."
    )
    return [Notice(code="positions_disagree", message=message)]


def are_degrees(x: Sequence[float], y: Sequence[float], widest: float) -> bool:
    """Whether places are so close to the origin, and to each other, that they are in degrees."""
    span = max(max(x) - min(x), max(y) - min(y))
    return 0 < span < widest and max(map(abs, [*x, *y])) <= 180


def positions_are_degrees(positions: Measures) -> bool:
    ends = [
        [[v for v in positions.get(f"{end}_{axis}_m", ()) if v] for axis in "xy"]
        for end in ("blast", "station")
    ]
    (blast_x, blast_y), (station_x, station_y) = ends
    return all(map(all, ends)) and are_degrees(
        blast_x + station_x, blast_y + station_y, _WIDEST_IN_DEGREES
    )


def refuse_degrees() -> Refusal:
    return Refusal(
        "geographic_coordinates",
        "The positions are latitudes and longitudes, which are not read. Convert them to eastings "
        "and northings on a grid in metres or feet, such as UTM or the mine's own.",
    )


def compare_with_components(entries: Entries) -> Literal["component", "vector", "neither"] | None:
    """What most rows show the PPV to be. None if they do not show it.

    With c the largest component, the vector sum lies between c and √(T² + V² + L²).
    """
    details = measures(entries)
    none = [None] * len(entries.line)
    columns = [details.get(name, none) for name in (*COMPONENTS, "vector_sum_mm_s")]
    if all(column is none for column in columns):
        return None
    votes: Counter[str] = Counter()
    rows = zip(entries.ppv_mm_s, entries.censoring, *columns, strict=True)
    for ppv, censoring, transverse, vertical, longitudinal, vector_sum in rows:
        if not ppv or censoring != EXACT:
            continue
        if transverse and vertical and longitudinal:
            ratio = ppv / max(transverse, vertical, longitudinal)
            most = math.hypot(transverse, vertical, longitudinal) * (1 + _ROUNDING)
            if abs(ratio - 1) <= _ROUNDING:
                votes["component"] += 1
            elif ratio > 1 and ppv <= most:
                votes["vector"] += 1
            else:
                votes["unclear" if 0.95 < ratio < 2 else "neither"] += 1
        elif vector_sum:
            votes["vector" if math.isclose(ppv, vector_sum) else "unclear"] += 1
    # A component that was rounded lies as often below the largest as above it.
    if votes["vector"] > max(votes.total() / 2, 5 * (votes["unclear"] + votes["neither"])):
        return "vector"
    if votes["component"] > votes.total() / 2:
        return "component"
    return "neither" if votes["neither"] > votes.total() / 2 else None


def can_be_located(entries: Entries, row: int) -> bool:
    """Whether the row has the blast's position, and the station's or its name."""
    details = measures(entries)
    blast, station = (
        all(
            name in details and details[name][row] is not None
            for name in (f"{end}_x_m", f"{end}_y_m")
        )
        for end in ("blast", "station")
    )
    return blast and (station or entries.station[row] is not None)
