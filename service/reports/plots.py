"""The plots of the reports."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from service.core.arrays import Floats
from service.core.readings import ABOVE, BELOW, EXACT, Readings
from service.core.stats.metrics import Metrics
from service.core.stats.significance import Interval
from service.core.training.report import Importance
from service.reports.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    add_legend,
    embedded,
    embedded_small,
    log_axes,
    log_scale,
    named_rows,
    new_figure,
    plot_with_legend,
    points,
    span,
)
from service.reports.lines import Lines, scaled_distance
from service.reports.units import Units
from service.reports.wording import label

_MOST_CURVE_POINTS = 500
_LATEST_BLASTS = 60
_KINDS_OF_READING = (
    (EXACT, "o", "Reading"),
    (BELOW, "v", "Below the trigger"),
    (ABOVE, "^", "Over the range"),
)


@embedded
def attenuation(width: float, readings: Readings, lines: Lines, units: Units) -> Figure:
    figure, axes = plot_with_legend(width, 3.6)
    measured_at = scaled_distance(readings.inputs) / units.scaled.size
    levels = [readings.ppv_mm_s / units.speed.size]
    for censoring, marker, name in _KINDS_OF_READING:
        rows = readings.censoring == censoring
        points(axes, measured_at[rows], levels[0][rows], marker, name)
    along = scaled_distance(lines.inputs) / units.scaled.size
    # Where all readings share one scaled distance, a line has no length and needs a mark.
    solid = "-" if np.ptp(measured_at) else "_"
    for name, ppv, style, colour in (
        ("95% upper bound", lines.upper, solid, RED),
        ("Median", lines.median, solid, INK),
        ("USBM median", lines.usbm_median, "--", GREY),
    ):
        if ppv is not None:
            levels.append(_positive(ppv) / units.speed.size)
            axes.plot(along, levels[-1], style, color=colour, lw=1.6, ms=14, label=name)
    log_axes(axes, span(measured_at), span(*levels))
    axes.set(xlabel=f"Scaled distance, {units.scaled}", ylabel=f"PPV, {units.speed}")
    add_legend(axes, width)
    return figure


@embedded
def bound_record(width: float, readings: Readings, upper_mm_s: Floats) -> Figure:
    """The latest blasts in order. Some reading has a forecast bound, and the others have NaN."""
    figure, axes = plot_with_legend(width, 2.9)
    scored = np.isfinite(upper_mm_s)
    blasts_ago = np.unique(-readings.blast, return_inverse=True)[1]
    shown = scored & (blasts_ago < blasts_ago[scored].min() + _LATEST_BLASTS)
    share = readings.ppv_mm_s / upper_mm_s
    over = (share > 1) & (readings.censoring != BELOW)
    for censoring, marker, name in _KINDS_OF_READING:
        rows = shown & ~over & (readings.censoring == censoring)
        points(axes, blasts_ago[rows], share[rows], marker, name)
    points(axes, blasts_ago[shown & over], share[shown & over], "D", "Over the bound", RED)
    axes.axhline(1, color=RED, lw=1.4, label="95% upper bound")
    log_scale(axes, "y", span(share[shown], np.array([0.3, 1.5])))
    axes.set(xlabel="Blasts before the latest", ylabel="Reading ÷ its bound")
    axes.set_xlim(max(blasts_ago[shown].max(), 4) + 0.7, -0.7)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    add_legend(axes, width)
    return figure


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


@embedded_small
def predicted_against_measured(
    width: float, title: str, measured: Floats, median: Floats, limits: tuple[float, float]
) -> Figure:
    figure = new_figure(width, width - 0.05, top=0.3)
    axes = figure.subplots()
    points(axes, measured, _positive(median))
    axes.plot(limits, limits, color=INK, lw=1)
    for factor in (0.5, 2):
        axes.plot(limits, np.multiply(limits, factor), "--", color=GREY, lw=0.8)
    log_axes(axes, limits, limits)
    axes.set(title=title, xlabel="Measured PPV, mm/s", ylabel="Predicted median, mm/s")
    return figure


@embedded_small
def tolerance(width: float, metrics: dict[str, Metrics]) -> Figure:
    """The first is set against the second, which is USBM."""
    figure = new_figure(width, 2.4)
    axes = figure.subplots()
    for (name, each), colour, line in zip(metrics.items(), (BLUE, GREY), ("-", "--"), strict=False):
        curve = each.tolerance_curve
        axes.plot([0, *curve.tolerance_percent], [0, *curve.share], line, color=colour, label=name)
    axes.set(xlabel="Error, % of the reading", ylabel="Readings within it")
    axes.set(xlim=(0, 100), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return figure


@embedded_small
def convergence(width: float, losses: Sequence[float]) -> Figure:
    figure = new_figure(width, 2.4)
    axes = figure.subplots()
    shown = np.unique(np.geomspace(1, len(losses), _MOST_CURVE_POINTS).round().astype(int)) - 1
    axes.plot(shown, np.take(losses, shown), color=BLUE)
    axes.set(xlabel="Iteration", ylabel="Lowest training loss", xlim=(0, None), ylim=(0, None))
    return figure


@embedded
def importance(width: float, inputs: Sequence[Importance]) -> Figure:
    figure, axes = named_rows([label(each.input) for each in inputs], width)
    increases = [each.rmse_ln_increase for each in inputs]
    bars = axes.barh(range(len(inputs)), increases, 0.62, color=BLUE)
    axes.bar_label(bars, [f"{increase:z.3f}" for increase in increases], padding=3)
    axes.margins(x=0.8 / width)
    axes.set_xlabel("Rise in the error of ln PPV")
    return figure


@embedded
def ranking(
    width: float, errors: dict[str, tuple[float, Interval | None]], title: str, baseline: str
) -> Figure:
    figure, axes = named_rows(list(errors), width)
    for row, (name, (error, interval)) in enumerate(errors.items()):
        colour = GREY if name == baseline else BLUE
        if interval:
            axes.plot([interval.low, interval.high], [row, row], color=colour, lw=2, alpha=0.55)
        axes.plot(error, row, "o", color=colour)
        if name == baseline:
            axes.axvline(error, color=GREY, linestyle="--", lw=0.9)
    axes.set(xlim=(0, None), xlabel=title)
    return figure
