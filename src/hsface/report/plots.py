"""Charts as PNG, PDF and SVG. Series differ in their dashes, markers or hatching, so they stay apart in grey."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from hsface.report.findings import Chart, Confusion, Drawing, Estimates, RegionMap

_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "hsface",
}
# So that a rerun changes no file.
_NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SIZE = (5, 3.8)
_COLOURS = ("#0072b2", "#d55e00", "#000000", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^DvPX*<>h"
_FILLS = (("#9ecae1", ""), ("#fdd0a2", "////"), ("#ffffff", "...."), ("#a1d99b", "xxxx"))
_GRADES = {
    "good": ("#c7e9c0", ""),
    "mid": ("#f0c020", "..."),
    "poor": ("#d7301f", "////"),
    "left out": ("#303030", ""),
}
_DET_TICKS = (0.1, 1, 5, 20, 50)
_MAX_LABELS = 40
_LEGEND_CHARACTERS = 64  # that fit on a line under the plot


def plot_files(
    draw: Callable[[Axes], object], size: tuple[float, float] = _SIZE, formats: Sequence[str] = ("png",)
) -> dict[str, bytes]:
    """One figure in each format. `draw` fills its axes."""
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(size, layout="constrained")
        draw(figure.add_subplot())
        for suffix in formats:
            figure.savefig(buffer := io.BytesIO(), format=suffix, dpi=120, metadata=_NO_DATE.get(suffix))
            figure.set_layout_engine("none")  # the first layout serves for all formats
            files[suffix] = buffer.getvalue()
    return files


def draw_files(chart: Drawing, formats: Sequence[str] = ("png",)) -> dict[str, bytes]:
    def draw(axes: Axes) -> None:
        axes.set_title(_wrapped(chart.title, 52))
        if isinstance(chart, Confusion):
            _confusion(axes, chart)
        elif isinstance(chart, RegionMap):
            _region_map(axes, chart)
        elif isinstance(chart, Estimates):
            _estimates(axes, chart)
        else:
            axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
            shown = {"bars": _bars, "histogram": _histogram}.get(chart.kind, _lines)(axes, chart)
            _legend(axes, shown, list(chart.series))

    return plot_files(draw, _size_of(chart), formats)


def _size_of(chart: Drawing) -> tuple[float, float]:
    if isinstance(chart, Confusion):
        return 6, 5.4
    if isinstance(chart, RegionMap):
        return 7, 3.8
    if isinstance(chart, Estimates):
        return _SIZE[0], max(2.6, 1.2 + 0.36 * len(chart.values))
    names = list(chart.series)
    return _SIZE[0], _SIZE[1] + 0.17 * math.ceil(len(names) / _legend_columns(names))


def _lines(axes: Axes, chart: Chart) -> list[Any]:
    lines = []
    styles = zip(cycle(_COLOURS), cycle(_DASHES), cycle(_MARKERS))
    for index, (x, y) in enumerate(chart.series.values()):
        colour, dashes, marker = next(styles)
        if chart.kind in ("roc", "det"):
            x, y = np.clip(x, 0.001, 99.999), np.clip(y, 0.001, 99.999)
        # Each curve's markers start elsewhere, so that equal curves both show.
        every = None if len(x) <= 12 else (0.03 * (index % 5), 0.15)
        style: Any = {"color": colour, "linestyle": dashes, "marker": marker, "markevery": every}
        lines += axes.plot(x, y, markersize=5, markerfacecolor="none", linewidth=1.3, **style)
    if chart.kind == "roc":
        axes.set(xscale="log", xlim=(0.1, 100), ylim=(0, 102))
        axes.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    elif chart.kind == "det":
        scale = (lambda rate: ndtri(np.clip(rate / 100, 1e-6, 1 - 1e-6)), lambda deviate: 100 * ndtr(deviate))
        for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
            set_scale("function", functions=scale)
            axis.set_ticks(_DET_TICKS, [f"{tick:g}" for tick in _DET_TICKS])
            axis.set_minor_locator(NullLocator())
        axes.set(xlim=(0.1, 70), ylim=(0.1, 70))
    elif chart.kind == "errors":  # logarithmic from 1 % up, and with room for zero
        for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
            set_scale("symlog", linthresh=1, linscale=0.4)
            axis.set_ticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
        axes.set(xlim=(-0.15, 110), ylim=(-0.15, 110))
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if chart.kind == "cmc":  # a flat curve at 100 % would otherwise lie in the middle
        bottom = axes.get_ylim()[0]
        axes.set_ylim(bottom, 100 + 0.04 * (100 - bottom))
    axes.grid(alpha=0.3)
    return lines


def _histogram(axes: Axes, chart: Chart) -> list[Any]:
    return [
        axes.stairs(
            heights, edges, fill=True, facecolor=(colour, 0.6), edgecolor="black", linewidth=0.8, hatch=hatch
        )
        for (edges, heights), (colour, hatch) in zip(chart.series.values(), cycle(_FILLS))
    ]


def _bars(axes: Axes, chart: Chart) -> list[Any]:
    width, bars = 0.8 / len(chart.series), []
    for index, ((labels, heights), (colour, hatch)) in enumerate(zip(chart.series.values(), cycle(_FILLS))):
        places = np.arange(len(labels))
        lefts = places - 0.4 + width * (index + 0.5)
        style: Any = {"color": colour, "hatch": hatch, "edgecolor": "black", "linewidth": 0.6}
        bars.append(axes.bar(lefts, heights, width, **style))
        axes.bar_label(bars[-1], fmt="%.1f", fontsize=8)
        is_crowded = len(labels) > 3
        axes.set_xticks(places, labels, rotation=30 * is_crowded, ha="right" if is_crowded else "center")
    axes.set(ylim=(0, 108), yticks=range(0, 101, 20))
    return bars


def _estimates(axes: Axes, chart: Estimates) -> None:
    for place, (value, ends) in enumerate(chart.values.values()):
        if ends:
            axes.plot(ends, [place, place], color=_COLOURS[0], marker="|")
        axes.plot(value, place, "o", color="black")
    axes.set_yticks(range(len(chart.values)), [_wrapped(label, 30) for label in chart.values], fontsize=8)
    axes.set(xlabel=chart.x_label, ylim=(len(chart.values) - 0.5, -0.5))
    if chart.is_log:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)


def _confusion(axes: Axes, chart: Confusion) -> None:
    image = axes.imshow(chart.counts, cmap="Blues")
    axes.figure.colorbar(image, label="Probes", shrink=0.8, ticks=MaxNLocator(integer=True))
    step = math.ceil(len(chart.labels) / _MAX_LABELS)
    places = range(0, len(chart.labels), step)
    labels = [_wrapped(label[:20], 20) for label in chart.labels[::step]]
    axes.set_xticks(places, labels, rotation=90, fontsize=7)
    axes.set_yticks(places, labels, fontsize=7)
    axes.set(xlabel="Answer", ylabel="Truth")


def _region_map(axes: Axes, chart: RegionMap) -> None:
    corners = np.vstack(chart.outlines)
    pitch = 1.12 * np.ptp(corners[:, 0])
    for panel, (name, count) in enumerate(chart.panels.items()):
        for region, (outline, grade) in enumerate(zip(chart.outlines, chart.grades, strict=True)):
            colour, hatch = _GRADES[grade if region < count else "left out"]
            shifted = outline + np.array([panel * pitch, 0])
            axes.add_patch(
                Polygon(shifted, facecolor=colour, hatch=hatch, edgecolor="#707070", linewidth=0.7)
            )
        axes.text(panel * pitch, corners[:, 1].max() + 0.1 * pitch, f"{name} ({count})", ha="center")
    axes.autoscale()
    axes.set(aspect="equal", ylim=(corners[:, 1].max() + 0.15 * pitch, corners[:, 1].min() - 0.03 * pitch))
    axes.set_axis_off()
    patches = [
        Patch(facecolor=colour, hatch=hatch, edgecolor="#707070") for colour, hatch in _GRADES.values()
    ]
    _legend(axes, patches, list(_GRADES))


def _legend(axes: Axes, shown: list[Any], names: list[str]) -> None:
    """Under the plot, where it hides no curve."""
    if shown:
        labels = [_wrapped(name, _LEGEND_CHARACTERS) for name in names]
        style: Any = {"fontsize": 8, "frameon": False, "handlelength": 3}
        legend = axes.figure.legend(
            shown, ["-"] * len(names), loc="outside lower center", ncols=_legend_columns(names), **style
        )
        # `legend` would drop a name like "_mine".
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)


def _legend_columns(names: list[str]) -> int:
    return max(1, min(4, (_LEGEND_CHARACTERS + 10) // (max(map(len, names), default=0) + 10)))


def _wrapped(text: str, width: int) -> str:
    """On three lines at most, and without the control characters that SVG forbids."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(textwrap.wrap(printable, width, max_lines=3, placeholder="...", break_on_hyphens=False))
