"""The plots of the reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from service.core.arrays import Floats
from service.core.readings import ABOVE, BELOW, EXACT, Inputs, Readings
from service.core.stats.metrics import Metrics
from service.core.stats.significance import Interval
from service.core.training.report import HeldOut, Importance
from service.reports.canvas import (
    BLUE,
    GREY,
    INK,
    PAGE_WIDTH_IN,
    RED,
    embedded,
    log_axes,
    named_rows,
    new_figure,
    points,
    span,
)

_HALF_WIDTH_IN = PAGE_WIDTH_IN / 2
_MOST_CURVE_POINTS = 500
_KINDS_OF_READING = (
    (EXACT, "o", "Reading"),
    (BELOW, "v", "Below the trigger"),
    (ABOVE, "^", "Over the range"),
)


@dataclass(frozen=True, slots=True)
class Lines:
    """What a model and the site's law predict along the scaled distances measured."""

    inputs: Inputs
    median: Floats
    upper: Floats
    usbm_median: Floats | None
    """None if the model is that law."""


def scaled_distance(inputs: Inputs) -> Floats:
    return inputs.distance_m / np.sqrt(inputs.charge_kg)


@embedded
def attenuation(readings: Readings, lines: Lines) -> Figure:
    figure = new_figure(PAGE_WIDTH_IN, 3.6, top=0.35)
    axes = figure.subplots()
    measured_at, along = scaled_distance(readings.inputs), scaled_distance(lines.inputs)
    for censoring, marker, label in _KINDS_OF_READING:
        rows = readings.censoring == censoring
        points(axes, measured_at[rows], readings.ppv_mm_s[rows], marker, label)
    # Where all readings share one scaled distance, a line has no length and needs a mark.
    line_style = "-" if np.ptp(measured_at) else "_"
    for label, ppv, colour in ("95% upper bound", lines.upper, RED), ("Median", lines.median, INK):
        axes.plot(along, _positive(ppv), line_style, color=colour, lw=1.8, ms=14, label=label)
    if lines.usbm_median is not None:
        axes.plot(along, lines.usbm_median, "--", color=GREY, lw=1.2, label="USBM median")
    log_axes(axes, span(measured_at), span(readings.ppv_mm_s, lines.upper, lines.median))
    axes.set(xlabel="Scaled distance, m/√kg", ylabel="PPV, mm/s")
    legend = axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, columnspacing=1.2)
    for line in legend.get_lines():
        line.set(alpha=1, markersize=5)
    return figure


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


@embedded
def predicted_against_measured(held_out: HeldOut, medians: dict[str, Floats]) -> Figure:
    figure = new_figure(PAGE_WIDTH_IN, 3.5, top=0.3)
    exact = held_out.censoring == EXACT
    measured = held_out.measured[exact]
    panels = {title: median[exact] for title, median in medians.items()}
    limits = span(measured, *panels.values())
    for place, (title, median) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), place, aspect=1)
        points(axes, measured, _positive(median))
        axes.plot(limits, limits, color=INK, lw=1)
        for factor in (0.5, 2):
            axes.plot(limits, np.multiply(limits, factor), "--", color=GREY, lw=0.8)
        log_axes(axes, limits, limits)
        axes.set(title=title, xlabel="Measured PPV, mm/s")
    figure.axes[0].set_ylabel("Predicted median, mm/s")
    return figure


@embedded
def tolerance(metrics: dict[str, Metrics]) -> Figure:
    """The first is set against the second, which is USBM."""
    figure = new_figure(_HALF_WIDTH_IN, 2.4)
    axes = figure.subplots()
    for (name, each), colour, line in zip(metrics.items(), (BLUE, GREY), ("-", "--"), strict=False):
        curve = each.tolerance_curve
        axes.plot([0, *curve.tolerance_percent], [0, *curve.share], line, color=colour, label=name)
    axes.set(xlabel="Error, % of the reading", ylabel="Readings within it")
    axes.set(xlim=(0, 100), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return figure


@embedded
def convergence(losses: Sequence[float]) -> Figure:
    figure = new_figure(_HALF_WIDTH_IN, 2.4)
    axes = figure.subplots()
    shown = np.unique(np.geomspace(1, len(losses), _MOST_CURVE_POINTS).round().astype(int)) - 1
    axes.plot(shown, np.take(losses, shown), color=BLUE)
    axes.set(xlabel="Iteration", ylabel="Lowest training loss", xlim=(0, None), ylim=(0, None))
    return figure


@embedded
def importance(inputs: Sequence[Importance]) -> Figure:
    figure, axes = named_rows([each.input for each in inputs], PAGE_WIDTH_IN)
    increases = [each.rmse_ln_increase for each in inputs]
    bars = axes.barh(range(len(inputs)), increases, 0.62, color=BLUE)
    axes.bar_label(bars, [f"{increase:z.3f}" for increase in increases], padding=3)
    axes.margins(x=0.1)
    axes.set_xlabel("Rise in the held-out error of ln PPV when the input is shuffled")
    return figure


@embedded
def ranking(errors: dict[str, tuple[float, Interval | None]], title: str, baseline: str) -> Figure:
    figure, axes = named_rows(list(errors), PAGE_WIDTH_IN)
    for row, (name, (error, interval)) in enumerate(errors.items()):
        colour = GREY if name == baseline else BLUE
        if interval:
            axes.plot([interval.low, interval.high], [row, row], color=colour, lw=2, alpha=0.55)
        axes.plot(error, row, "o", color=colour)
        if name == baseline:
            axes.axvline(error, color=GREY, linestyle="--", lw=0.9)
    axes.set(xlim=(0, None), xlabel=f"{title}, on held-out blasts (lower is better)")
    return figure
