"""Precision-recall, F and E curves, with a panel for each set."""

import functools
import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxsod.reports.entries import Entries
from jaxsod.reports.escaping import printable

# File name: the curves on the x and y axes, and their labels.
PLOTS = {
    "pr_curve": ("recall", "precision", "Recall", "Precision"),
    "f_curve": (None, "f", "Threshold", "F-measure"),
    "e_curve": (None, "e", "Threshold", "E-measure"),
}
# Names are not formulas, and publishers refuse Type 3 fonts.
_STYLE = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}
# No two of the first 44 methods share a dash and a marker, so none needs its colour.
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^Dv*PX<>h"
_COLOURS = ("#c1272d", "#0000a7", "#008176", "#e07b00", "#000000", "#8e44ad", "#56a0d3")


def draw_curves(entries: Entries) -> dict[str, bytes]:
    """Each plot as a PNG and a PDF file, by file name."""
    files: dict[str, bytes] = {}
    for name, plot in PLOTS.items():
        files |= figure_files(name, functools.partial(_figure, entries, *plot))
    return files


def figure_files(name: str, draw: Callable[[], Figure]) -> dict[str, bytes]:
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        for extension in ("png", "pdf"):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, dpi=150)
            files[f"{name}.{extension}"] = buffer.getvalue()
    return files


def line_style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def _marked(index: int) -> dict[str, Any]:
    marker = {"marker": _MARKERS[index % len(_MARKERS)], "markersize": 4.5, "markeredgewidth": 0.7}
    hollow = {"markerfacecolor": "white"} if index // len(_MARKERS) % 2 else {}
    return line_style(index) | marker | hollow | {"linewidth": 1}


def _figure(entries: Entries, x: str | None, y: str, xlabel: str, ylabel: str) -> Figure:
    datasets = [dataset for dataset in entries.datasets if entries.shown(dataset)]
    drawn = {record["method"] for record, _ in entries.shown()}
    methods = [method for method in entries.methods if method in drawn]
    rows = math.ceil(len(datasets) / 5)
    columns = math.ceil(len(datasets) / rows)
    width = max(3.3 * columns, 4.8)
    across = max(int(width / (0.65 + 0.075 * max(map(len, methods)))), 1)  # keys in the legend
    height = (3.3 if columns > 1 else 4) * rows + 0.2 * math.ceil(len(methods) / across) + 0.2
    figure = Figure(figsize=(width, height), layout="constrained")

    for position, dataset in enumerate(datasets, start=1):
        axes, shown = figure.add_subplot(rows, columns, position), entries.shown(dataset)
        for record, exhibit in shown:
            index, curves = methods.index(record["method"]), exhibit["curves"]
            # Each method's markers start elsewhere along its line, so that they do not pile up.
            spacing = (0.35 * (index * 0.618 % 1), 0.35)
            along = curves[x] if x else np.arange(256)
            axes.plot(along, curves[y], **_marked(index), markevery=spacing, zorder=99 - index / 99)
        # Methods differ near the top right, so the axes show that part.
        peaks = [max(exhibit["curves"][y]) for _, exhibit in shown]
        bottom = max(min(peaks) - (0.3 if x else 0.15), 0)
        axes.set(xlabel=xlabel, ylabel=ylabel, title=printable(entries.title(dataset)))
        left = (
            min(min(*exhibit["curves"][x], 0.85) for _, exhibit in shown) // 0.1 * 0.1 if x else 0
        )
        axes.set(xlim=(left, 1 if x else 255), ylim=(bottom, min(max(peaks) + 0.02, 1.005)))
        axes.grid(alpha=0.3)
    keys = [Line2D([], [], **_marked(index)) for index in range(len(methods))]
    # The space keeps a name that starts with an underscore, which Matplotlib would hide.
    labels = [f" {printable(method)}" for method in methods]
    options = {"handlelength": 3.2, "handletextpad": 0.1, "columnspacing": 1, "frameon": False}
    figure.legend(keys, labels, loc="outside lower center", ncols=across, **options)  # type: ignore[call-overload]
    return figure
