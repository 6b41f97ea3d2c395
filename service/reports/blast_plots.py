"""A blast among its receptors, and its holes close up. Everything is in the page's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from service.core.arrays import Floats
from service.reports.canvas import (
    BLUE,
    GREY,
    INK,
    NARROW_IN,
    RED,
    add_legend,
    embedded,
    new_figure,
    points,
    short_label,
)
from service.reports.loading_sheet import SheetRow
from service.reports.numbers import figures
from service.reports.units import Units

MAP_ASPECT = 1.6

_MOST_NAMED = 24
# The room along an axis for a coordinate of a national grid, such as 5264476.
_COORDINATE_IN = 1.0


class Field(NamedTuple):
    """The upper bound of PPV on a grid, and the levels at which to draw its contours."""

    x: Floats
    y: Floats
    upper: Floats
    levels: Sequence[float]


class Marked(NamedTuple):
    name: str
    x: float
    y: float
    is_within: bool


@embedded
def site_plan(
    width: float, field: Field, holes: Floats, receptors: Sequence[Marked], units: Units
) -> Figure:
    figure, axes = _plan_axes(width, units, MAP_ASPECT)
    if levels := [level for level in field.levels if field.upper.min() < level < field.upper.max()]:
        # PPV falls as a power of distance, so its logarithm interpolates better.
        names = {float(np.log(level)): f"{figures(level)} {units.speed}" for level in levels}
        logs = np.log(field.upper)
        lines = axes.contour(field.x, field.y, logs, list(names), colors=GREY, linewidths=0.9)
        lines.set_linestyle("solid")
        for label in axes.clabel(lines, fmt=names):
            label.set_clip_on(False)
    points(axes, holes[:, 0], holes[:, 1], ".", "Holes", INK)
    for is_within, marker, colour, name in (True, "^", BLUE, "Within"), (False, "D", RED, "Over"):
        if chosen := [each[1:3] for each in receptors if each.is_within == is_within]:
            axes.plot(*zip(*chosen, strict=True), marker, color=colour, label=name)
    for each in sorted(receptors, key=lambda each: each.is_within)[:_MOST_NAMED]:
        _name(axes, each.name, each.x, each.y, "right" if each.x > field.x.mean() else "left")
    axes.set(xlim=field.x[[0, -1]], ylim=field.y[[0, -1]])
    add_legend(axes, width)
    return figure


@embedded
def pattern(width: float, rows: Sequence[SheetRow], units: Units) -> Figure:
    x, y = np.array([(row.x, row.y) for row in rows]).T
    is_large = len(rows) > _MOST_NAMED and np.ptp(x) < 2 * np.ptp(y)
    figure, axes = _plan_axes(width, units, 1.1 if width == NARROW_IN else 1.5 if is_large else 2.6)
    kept = np.array([1 if row.load is None else row.load / row.planned for row in rows])
    for chosen, marker, name, colour in (
        (kept == 1, "o", "As planned", BLUE),
        ((kept > 0) & (kept < 1), "D", "Lightened", RED),
        (kept == 0, "X", "Left out", INK),
    ):
        points(axes, x[chosen], y[chosen], marker, name, colour)
    first = min(rows, key=lambda row: row.time_ms)
    axes.plot(first.x, first.y, "o", color=INK, fillstyle="none", ms=10, label="Fires first")
    # The holes at the pattern's edges are enough to find the others by.
    edges = (x + y).argmin(), (x + y).argmax(), (x - y).argmin(), (x - y).argmax()
    named = rows if len(rows) <= _MOST_NAMED else [rows[at] for at in edges]
    for row in {(row.x, row.y): row for row in named}.values():
        _name(axes, row.id or str(row.number), row.x, row.y, "center")
    axes.margins(0.12)
    axes.set_adjustable("datalim")
    add_legend(axes, width)
    return figure


def _plan_axes(width: float, units: Units, aspect: float) -> tuple[Figure, Axes]:
    """To scale, with coordinates written out as a surveyor has them."""
    top = 0.6 if width == NARROW_IN else 0.35
    across, up = width - 0.85, (width - 0.85) / aspect
    figure = new_figure(width, up + 0.5 + top, top=top)
    axes = figure.subplots()
    axes.set(aspect="equal", xlabel=f"Easting, {units.length}", ylabel=f"Northing, {units.length}")
    for axis, inches in (axes.xaxis, across), (axes.yaxis, up):
        intervals = max(int(inches / _COORDINATE_IN), 2)
        axis.set_major_locator(MaxNLocator(intervals, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 3):z.12g}"))
    axes.tick_params(axis="y", labelrotation=90, labelrotation_mode="ytick")
    return figure, axes


def _name(axes: Axes, name: str, x: float, y: float, alignment: str) -> None:
    axes.annotate(
        short_label(name, 18),
        (x, y),
        (0, 6),
        textcoords="offset points",
        horizontalalignment=alignment,
        bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
    )
