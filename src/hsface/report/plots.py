"""Charts as PNG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from hsface.evaluation.findings import Chart, Confusion

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
}
_DET_TICKS = (0.1, 1, 5, 20, 50)


class Plot:
    """One figure, drawn inside `with plot.axes() as axes`. Afterwards `png` holds it."""

    def __init__(self, size: tuple[float, float] = (5, 3.8)) -> None:
        self.size, self.png = size, b""

    @contextmanager
    def axes(self) -> Iterator[Axes]:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
            figure = Figure(self.size, layout="constrained")
            yield figure.add_subplot()
            figure.savefig(buffer := io.BytesIO(), format="png", dpi=120)
        self.png = buffer.getvalue()


def draw(chart: Chart | Confusion) -> bytes:
    plot = Plot((6, 5.4) if isinstance(chart, Confusion) else (5, 3.8))
    with plot.axes() as axes:
        axes.set_title(chart.title)
        if isinstance(chart, Confusion):
            _confusion(axes, chart)
        else:
            axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
            (_bars if chart.kind == "bars" else _lines)(axes, chart)
    return plot.png


def _lines(axes: Axes, chart: Chart) -> None:
    for index, (name, points) in enumerate(chart.series.items()):
        x, y = (np.clip(values, 0.001, 99.999) if chart.kind != "lines" else values for values in points)
        marker = "." if chart.kind == "lines" and len(x) <= 40 else None
        axes.plot(x, y, label=name, marker=marker, linestyle="-" if index < 10 else "--")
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
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.grid(alpha=0.3)
    if len(chart.series) > 1:
        axes.legend(fontsize=8, ncols=1 + (len(chart.series) > 6))


def _bars(axes: Axes, chart: Chart) -> None:
    width = 0.8 / len(chart.series)
    for index, (name, (labels, heights)) in enumerate(chart.series.items()):
        places = np.arange(len(labels))
        axes.bar_label(
            axes.bar(places - 0.4 + width * (index + 0.5), heights, width, label=name), fmt="%.1f", fontsize=8
        )
        crowded = len(labels) > 3
        axes.set_xticks(places, labels, rotation=30 * crowded, ha="right" if crowded else "center")
    axes.set(ylim=(0, 120), yticks=range(0, 101, 20))
    axes.legend(fontsize=8, ncols=3, loc="upper center", frameon=False)


def _confusion(axes: Axes, chart: Confusion) -> None:
    image = axes.imshow(chart.counts, cmap="Blues")
    axes.figure.colorbar(image, label="Probes", shrink=0.8, ticks=MaxNLocator(integer=True))
    step = -(-len(chart.labels) // 40)
    places, labels = range(0, len(chart.labels), step), [label[:20] for label in chart.labels[::step]]
    axes.set_xticks(places, labels, rotation=90, fontsize=7)
    axes.set_yticks(places, labels, fontsize=7)
    axes.set(xlabel="Answer", ylabel="Truth")
