"""Precision-recall, F and E curves."""

import collections
import functools
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from jaxsod.evaluation.results import Record
from jaxsod.reports.exhibits import Exhibit
from jaxsod.reports.tables import count

Shown = Sequence[tuple[Record, Exhibit]]

# File name: the curves on the x and y axes, and their labels.
PLOTS = {
    "pr_curve": ("recall", "precision", "Recall", "Precision"),
    "f_curve": (None, "f", "Threshold", "F-measure"),
    "e_curve": (None, "e", "Threshold", "E-measure"),
}
# Names are not formulas, and publishers refuse Type 3 fonts.
_STYLE = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}


def draw_curves(shown: Shown) -> dict[str, bytes]:
    """Each plot as a PNG and a PDF file, by file name."""
    files: dict[str, bytes] = {}
    for name, plot in PLOTS.items():
        files |= figure_files(name, functools.partial(_figure, shown, *plot))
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
    return {"color": f"C{index % 10}", "linestyle": ("-", "--", ":", "-.")[index // 10 % 4]}


def _figure(shown: Shown, x: str | None, y: str, xlabel: str, ylabel: str) -> Figure:
    groups = collections.defaultdict(list)
    for record, exhibit in shown:
        groups[record["dataset"]].append((record, exhibit["curves"]))
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure = Figure(figsize=(3.8 * columns, 3.3 * rows), layout="constrained")
    for position, (dataset, group) in enumerate(groups.items(), start=1):
        axes, lines = figure.add_subplot(rows, columns, position), []
        for i, (_, curves) in enumerate(group):
            lines += axes.plot(curves[x] if x else np.arange(256), curves[y], **line_style(i))
        counts = {count(record) for record, _ in group}
        title = f"{dataset} ({counts.pop()} images)" if len(counts) == 1 else f"{dataset} (partial)"
        axes.set(xlabel=xlabel, ylabel=ylabel, title=printable(title), xlim=(0, 1 if x else 255))
        axes.set_ylim(top=1)
        axes.grid(alpha=0.3)
        # The space keeps a name that starts with an underscore, which Matplotlib would hide.
        labels = [f" {printable(record['method'])}" for record, _ in group]
        axes.legend(lines, labels, loc="lower left" if x else "lower center")
    return figure


def printable(text: str) -> str:
    return text.encode(errors="replace").decode()
