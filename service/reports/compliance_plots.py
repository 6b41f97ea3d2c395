"""The plots of one receptor's readings. Shape as well as colour marks those over a limit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from service.compliance.schemas import AirblastTally, JudgedReading, VibrationTally
from service.core.arrays import Floats
from service.reports.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    add_legend,
    embedded_small,
    log_axes,
    log_scale,
    new_figure,
    points,
    short_label,
    span,
)
from service.reports.units import Units

Readings = Sequence[JudgedReading]

_AMBER = "#a87400"
_MARKS = {
    "Reading": ("o", BLUE),
    "No trigger": ("v", GREY),
    "Undecided": ("s", _AMBER),
    "Over": ("D", RED),
}
_USUAL_HZ = np.array([1.3, 77.0])


@embedded_small
def vibration_in_turn(
    width: float, readings: Readings, tally: VibrationTally | None, units: Units
) -> Figure:
    figure, axes = _axes(width)
    levels = _levels(readings) / units.speed.size
    turns, drawn = _in_turn(axes, readings), [levels]
    _marks(axes, turns, levels, _vibration_kinds(readings))
    if tally:
        limits = _column(readings, "limit_mm_s") / units.speed.size
        if np.ptp(limits):
            points(axes, turns, limits, "_", "Its limit", INK)
            axes.lines[-1].set(markeredgewidth=1.2, markersize=6)
        else:
            _level_line(axes, limits[0], "Limit")
        drawn += [limits, _maximum(axes, tally.maximum_mm_s, units.speed.size)]
    log_scale(axes, "y", span(*drawn))
    axes.set_ylabel(f"PPV, {units.speed}")
    add_legend(axes, width)
    return figure


@embedded_small
def against_frequency(
    width: float, readings: Readings, tally: VibrationTally | None, units: Units
) -> Figure:
    figure, axes = _axes(width)
    readings = [each for each in readings if each["frequency_hz"]]
    frequency_hz, levels = _column(readings, "frequency_hz"), _levels(readings) / units.speed.size
    _marks(axes, frequency_hz, levels, _vibration_kinds(readings))
    low, high = span(frequency_hz, _USUAL_HZ)
    drawn = [levels]
    if tally and tally.limit.over == "frequency_hz":
        # Just past each corner too, so that a step is drawn upright.
        corners = np.outer([hz for hz, _ in tally.limit.points], [1, 1 + 1e-9]).clip(low, high)
        along = np.union1d(np.geomspace(low, high, 100), corners)
        curve = np.array([tally.limit.at(0.0, hz) for hz in along]) / units.speed.size
        axes.plot(along, curve, color=INK, lw=1.4, label="Limit")
        drawn += [curve, _maximum(axes, tally.maximum_mm_s, units.speed.size)]
    log_axes(axes, (low, high), span(*drawn))
    axes.set(xlabel="Frequency, Hz", ylabel=f"PPV, {units.speed}")
    add_legend(axes, width)
    return figure


@embedded_small
def airblast_in_turn(width: float, readings: Readings, tally: AirblastTally | None) -> Figure:
    figure, axes = _axes(width)
    readings = [each for each in readings if each["airblast_db"]]
    kinds = ["Reading" if each["airblast"] in (None, "within") else "Over" for each in readings]
    _marks(axes, _in_turn(axes, readings), _column(readings, "airblast_db"), kinds)
    if tally:
        _level_line(axes, tally.limit_db, "Limit")
        _maximum(axes, tally.maximum_db)
    axes.margins(y=0.1)
    axes.set_ylabel("Airblast, dB")
    add_legend(axes, width)
    return figure


@embedded_small
def against_forecast(width: float, readings: Readings, units: Units) -> Figure:
    figure, axes = _axes(width)
    readings = [each for each in readings if each["forecast_upper_mm_s"]]
    upper, measured = (
        _column(readings, name) / units.speed.size for name in ("forecast_upper_mm_s", "ppv_mm_s")
    )
    kinds = ["No trigger" if each["censoring"] == "below" else "Reading" for each in readings]
    _marks(axes, upper, measured, kinds)
    limits = span(upper, measured)
    axes.plot(limits, limits, color=INK, lw=1, label="At the bound")
    log_axes(axes, limits, limits)
    axes.set(xlabel=f"Forecast's upper bound, {units.speed}", ylabel=f"Measured, {units.speed}")
    add_legend(axes, width)
    return figure


def _axes(width: float) -> tuple[Figure, Axes]:
    figure = new_figure(width, 2.9, top=0.65)
    return figure, figure.subplots()


def _column(readings: Sequence[Any], name: str) -> Floats:
    return np.array([each[name] for each in readings], dtype=np.float64)


def _levels(readings: Readings) -> Floats:
    return np.array([each["level_mm_s"] or each["ppv_mm_s"] for each in readings])


def _vibration_kinds(readings: Readings) -> list[str]:
    doubted = {"undecided": "Undecided", "over": "Over", "over_maximum": "Over"}
    return [
        doubted.get(each["vibration"] or "")
        or ("No trigger" if each["censoring"] == "below" else "Reading")
        for each in readings
    ]


def _marks(axes: Axes, x: Floats, y: Floats, kinds: Sequence[str]) -> None:
    of_kind = np.array(kinds, dtype=object)
    for name, (marker, colour) in _MARKS.items():
        points(axes, x[of_kind == name], y[of_kind == name], marker, name, colour)


def _in_turn(axes: Axes, readings: Readings) -> Floats:
    """Evenly spaced, since readings may have no date. The ends are named."""
    ends = sorted({0, len(readings) - 1})
    names = [readings[at]["date"] or readings[at]["blast_id"] or at + 1 for at in ends]
    axes.set_xticks(ends, [short_label(str(name), 14) for name in names])
    for tick, side in zip(axes.get_xticklabels(), ("left", "right"), strict=False):
        tick.set(horizontalalignment=side)
    margin = max(0.5, len(readings) / 40)
    axes.set(xlabel="Readings in turn", xlim=(-margin, ends[-1] + margin))
    return np.arange(len(readings), dtype=np.float64)


def _level_line(axes: Axes, level: float, name: str, style: str = "-") -> None:
    axes.axhline(level, color=INK, lw=1.4, linestyle=style, label=name)


def _maximum(axes: Axes, maximum: float | None, unit_size: float = 1.0) -> Floats:
    """Draw it if there is one, and give what the axis must take in."""
    if maximum is None:
        return np.empty(0)
    _level_line(axes, maximum / unit_size, "Maximum", "--")
    return np.array([maximum / unit_size])
