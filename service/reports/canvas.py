"""The look that all plots share, and their conversion to images that a page can embed."""

import base64
import io
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Concatenate, Literal, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from service.core.arrays import Floats
from service.reports.numbers import figures

Arguments = ParamSpec("Arguments")

INK, BLUE, RED, GREY = "#1c2630", "#1f5f99", "#b8431f", "#6b7682"
PAGE_WIDTH_IN, NARROW_IN = 7.4, 3.5

_MOST_VECTOR_POINTS = 1000
_LETTERS_PER_IN = 6
# Matplotlib's settings are global.
_SETTINGS_LOCK = threading.Lock()
# By the decades that an axis spans.
_TICK_STEPS: dict[float, list[float]] = {
    5: [1],
    2.5: [1, 3],
    0.9: [1, 2, 5],
    0: [1, 1.2, 1.5, 2, 3, 4, 5, 7],
}
_STYLE: dict[Any, Any] = {
    # Text stays text: the browser draws it in any script, and `$` starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "ppvcast",
    "font.size": 9,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#e3e7eb",
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
}

# Matplotlib only measures the letters that its own font lacks.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


@dataclass(frozen=True, slots=True)
class Plot:
    """Two `data:` addresses. Shrinking the wide image for a phone would shrink its text too."""

    wide: str
    narrow: str | None = None


def embedded(draw: Callable[Concatenate[float, Arguments], Figure]) -> Callable[Arguments, Plot]:
    """Draw at the width of a page and of a phone. `draw` takes that width first, in inches."""

    def plot(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plot:
        widths = PAGE_WIDTH_IN, NARROW_IN
        return Plot(*(_address(partial(draw, width, *args, **kwargs)) for width in widths))

    return plot


def embedded_small(
    draw: Callable[Concatenate[float, Arguments], Figure],
) -> Callable[Arguments, Plot]:
    """Draw at the width of a phone alone. On a page, two such plots stand side by side."""

    def plot(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plot:
        return Plot(_address(partial(draw, NARROW_IN, *args, **kwargs)))

    return plot


def _address(draw: Callable[[], Figure]) -> str:
    image = io.BytesIO()
    with _SETTINGS_LOCK, mpl.rc_context(_STYLE):
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        draw().savefig(image, format="svg", dpi=200, metadata=no_metadata)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def new_figure(width: float, height: float, *, left: float = 0.65, top: float = 0.1) -> Figure:
    """Sizes are in inches. Fixed margins take half the time of an automatic layout."""
    figure = Figure((width, height))
    figure.subplots_adjust(left / width, 0.5 / height, 1 - 0.2 / width, 1 - top / height)
    return figure


def plot_with_legend(width: float, height: float) -> tuple[Figure, Axes]:
    """Axes with room above them for `add_legend`."""
    figure = new_figure(width, height, top=0.35 if width > NARROW_IN else 0.7)
    return figure, figure.subplots()


def add_legend(axes: Axes, width: float) -> None:
    columns, left = (6, 0.0) if width > NARROW_IN else (2, -0.04)
    legend = axes.legend(loc="lower left", bbox_to_anchor=(left, 1), ncols=columns, borderpad=0)
    for line in legend.get_lines():
        line.set(alpha=1, markersize=5)


def named_rows(names: Sequence[str], width: float) -> tuple[Figure, Axes]:
    """Axes with one row for each name, the first at the top."""
    labels = [short_label(name, int(width * _LETTERS_PER_IN)) for name in names]
    left = 0.25 + 0.07 * max(map(len, labels))
    figure = new_figure(width, 0.7 + 0.24 * len(labels), left=left)
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.yaxis.grid(False)
    axes.tick_params(axis="y", length=0)
    return figure, axes


def short_label(name: str, longest: int) -> str:
    """A user's text, fit to be drawn."""
    # A control character would make the SVG invalid.
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def points(
    axes: Axes,
    x: Floats,
    y: Floats,
    marker: str = "o",
    label: str | None = None,
    colour: str | None = None,
) -> None:
    """Every point is drawn. Many are drawn smaller and as a bitmap, to keep the page light."""
    if not len(x):
        return
    crowding = max(1.0, len(x) / 300) ** 0.25
    axes.plot(
        x,
        y,
        marker,
        color=colour or (BLUE if marker == "o" else GREY),
        markersize=4.2 / crowding,
        markeredgewidth=0,
        alpha=max(0.7 / crowding, 0.25),
        rasterized=len(x) > _MOST_VECTOR_POINTS,
        label=label,
    )


def span(*values: Floats) -> tuple[float, float]:
    """Limits of a logarithmic axis that hold all the positive values, with a margin."""
    joined = np.concatenate(values)
    shown = joined[np.isfinite(joined) & (joined > 0)]
    return float(shown.min() / 1.3), float(shown.max() * 1.3)


def log_axes(axes: Axes, x: tuple[float, float], y: tuple[float, float]) -> None:
    log_scale(axes, "x", x)
    log_scale(axes, "y", y)


def log_scale(axes: Axes, along: Literal["x", "y"], limits: tuple[float, float]) -> None:
    axes.set(**{f"{along}scale": "log", f"{along}lim": limits})
    _plain_log_ticks(axes.xaxis if along == "x" else axes.yaxis, *limits)


def _plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Round values written out, as on a seismograph's printout."""
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    decades = math.log10(high / low)
    steps = next(steps for fewest, steps in _TICK_STEPS.items() if decades >= fewest)
    powers = range(first, last + 1, 1 + int(decades / 8))
    ticks = [step * 10.0**power for power in powers for step in steps]
    axis.set_major_locator(FixedLocator([tick for tick in ticks if low <= tick <= high]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: figures(value)))
    axis.set_minor_locator(NullLocator())
