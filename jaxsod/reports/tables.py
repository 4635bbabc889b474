"""Tables of results, and their forms as text, Markdown, LaTeX and CSV."""

import csv
import dataclasses
import io
import re
from collections.abc import Callable, Sequence

from jaxsod.reports.results import Result, baseline, by_dataset

HEADLINE = ("max_f_of_mean_pr", "max_f", "adaptive_f", "weighted_f", "mae", "s_measure", "max_e")

_LATEX_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the line break `\\`, these two would be read as its options
    "*": "{*}",
}


@dataclasses.dataclass(frozen=True)
class Cell:
    text: str
    marked: bool = False


@dataclasses.dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    labels: int  # how many columns hold names, before the numbers


def score_table(results: Sequence[Result], metrics: Sequence[str] = HEADLINE) -> Table:
    """Where several methods share a set, the best of each column is marked."""
    rows = []
    for group in by_dataset(results).values():
        for result in group:
            row = [Cell(result.method), Cell(result.dataset), Cell(result.count())]
            for metric in metrics:
                best = (min if metric.endswith("mae") else max)(r.scores[metric] for r in group)
                text = f"{result.scores[metric]:.4f}"
                row.append(Cell(text, len(group) > 1 and text == f"{best:.4f}"))
            rows.append(row)
    return Table(["method", "dataset", "images", *metrics], rows, labels=2)


def interval_table(results: Sequence[Result]) -> Table:
    rows = [
        [Cell(result.method), Cell(result.dataset)]
        + [Cell("{:.3f} to {:.3f}".format(*result.scores.interval(m))) for m in HEADLINE]
        for result in results
    ]
    return Table(["method", "dataset", *HEADLINE], rows, labels=2)


def difference_table(results: Sequence[Result]) -> Table:
    """Each method minus the first. A difference whose interval excludes 0 is marked."""
    rows = []
    for result in results:
        if other := baseline(result, results):
            for metric in HEADLINE:
                value, (low, high) = result.scores.difference(other.scores, metric)
                cells = [Cell(f"{result.method} - {other.method}"), Cell(metric)]
                cells.append(Cell(f"{value:+.4f}", low > 0 or high < 0))
                rows.append([*cells, Cell(f"{low:+.4f} to {high:+.4f}")])
    return Table(["methods", "metric", "difference", "95% interval"], rows, labels=2)


def _lines(table: Table, escape: Callable[[str], str], mark: str) -> list[list[str]]:
    def render(cell: Cell) -> str:
        text = escape("".join(c if c.isprintable() else "?" for c in cell.text))
        return mark.format(text) if cell.marked else text

    return [[render(cell) for cell in row] for row in (map(Cell, table.header), *table.rows)]


def as_text(table: Table) -> str:
    lines = _lines(table, str, "*{}")
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            text.ljust(width) if i < table.labels else text.rjust(width)
            for i, (text, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    )


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        # Between letters an underscore is already plain text.
        return re.sub(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, *rows = _lines(table, escape, "**{}**")
    rule = ["---" if i < table.labels else "--:" for i in range(len(header))]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def as_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX_COMMANDS.get(c, f"\\{c}" if c in "&%$#_{}" else c) for c in text)

    header, *rows = (" & ".join(line) + r" \\" for line in _lines(table, escape, r"\textbf{{{}}}"))
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*lines, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def per_image_csv(results: Sequence[Result]) -> str:
    def as_plain_text(text: str) -> str:
        """A spreadsheet would run a cell that starts like a formula."""
        return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(["method", "dataset", "image", *results[0].scores.per_image])
    for result in results:
        for name, *values in zip(result.names, *result.scores.per_image.values(), strict=True):
            labels = map(as_plain_text, (result.method, result.dataset, name))
            writer.writerow([*labels, *(f"{value:.8f}" for value in values)])
    return buffer.getvalue()
