"""A study's learning curves and precision-recall curves. A trial's seeds share a colour."""

import statistics
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxsod.reports.escaping import printable
from jaxsod.reports.plots import figure_files, line_style

Outcomes = dict[str, list[dict[str, Any]]]
Line = tuple[list[float], list[float]]

_HISTORY = {
    "loss": "Training loss, of all maps",
    "validation/loss": "Validation loss, of the final map",
    "accuracy": "Training accuracy",
    "validation/accuracy": "Validation accuracy",
}


def draw(outcomes: Outcomes) -> dict[str, bytes]:
    """Each plot as a PNG and a PDF file, by file name."""
    learning = figure_files("learning_curves", lambda: _learning_curves(outcomes))
    return learning | figure_files("pr_curve", lambda: _pr_curves(outcomes))


def _learning_curves(outcomes: Outcomes) -> Figure:
    figure = _figure(outcomes, columns=2, rows=2)
    for axes, (key, label) in zip(figure.axes, _HISTORY.items(), strict=True):

        def line(run: dict[str, Any], key: str = key) -> Line:
            logged = [entry for entry in run["history"] if key in entry]
            return [entry["step"] for entry in logged], [entry[key] for entry in logged]

        _plot(axes, outcomes, line, marker="." if key.startswith("validation") else "")
        axes.set(xlabel="Step", title=label)
        values = [y for runs in outcomes.values() for run in runs for y in line(run)[1]]
        if values and max(values) > (top := 8 * statistics.median(values)) > 0:
            axes.set_ylim(0, top)  # or one wild trial would flatten the rest
    return figure


def _pr_curves(outcomes: Outcomes) -> Figure:
    scored = (name for runs in outcomes.values() for run in runs for name in run["curves"])
    sets = [name for name in dict.fromkeys(scored) if name != "training"] or ["validation"]
    columns = min(len(sets), 3)
    figure = _figure(outcomes, columns, rows=-(-len(sets) // columns))
    for axes in figure.axes[len(sets) :]:
        axes.remove()
    for axes, name in zip(figure.axes, sets, strict=True):

        def line(run: dict[str, Any], name: str = name) -> Line:
            curves = run["curves"].get(name, {})
            return curves.get("recall", []), curves.get("precision", [])

        _plot(axes, outcomes, line)
        axes.set(xlabel="Recall", ylabel="Precision", title=printable(name), xlim=(0, 1))
        axes.set_ylim(top=1)
    return figure


def _figure(outcomes: Outcomes, columns: int, rows: int) -> Figure:
    height = max(3.3 * rows, 0.2 * len(outcomes))  # room for the legend
    figure = Figure(figsize=(3.8 * columns + 1.6, height), layout="constrained")
    figure.subplots(rows, columns)
    keys = [Line2D([], [], **line_style(i)) for i in range(len(outcomes))]
    figure.legend(keys, list(outcomes), loc="outside right upper")
    return figure


def _plot(axes: Axes, outcomes: Outcomes, line: Callable[..., Line], **style: Any) -> None:
    for i, runs in enumerate(outcomes.values()):
        for run in runs:
            axes.plot(*line(run), linewidth=1, **line_style(i), **style)
    axes.grid(alpha=0.3)
