"""Tables with a row for each result, and their forms as text, Markdown, HTML and LaTeX."""

import dataclasses
import html
from collections.abc import Callable, Sequence

from jaxsod import registry
from jaxsod.data.sets import count_label
from jaxsod.evaluation.results import Record
from jaxsod.metrics import METRICS
from jaxsod.metrics.metric import named
from jaxsod.reports import escaping

HEADLINE = ("max_f_of_mean_pr", "max_f", "adaptive_f", "weighted_f", "mae", "s_measure", "max_e")


@dataclasses.dataclass(frozen=True)
class Cell:
    text: str
    marked: bool = False


@dataclasses.dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    labels: int  # how many columns hold names, before the numbers


def count(record: Record) -> str:
    return count_label(record["images"], record["full_size"])


def columns(records: Sequence[Record]) -> list[str]:
    """The headline metrics, and any that were asked for or that the user registered."""
    scored = dict.fromkeys(metric for record in records for metric in record["intervals"])
    known = [metric for metric in scored if metric.partition(":")[0] in registry.metrics]
    return [*HEADLINE, *(metric for metric in known if metric not in METRICS)]


def score_table(records: Sequence[Record], metrics: Sequence[str] = ()) -> Table:
    """Where several methods share a set, the best of each column is marked."""
    rows, metrics = [], metrics or columns(records)
    for dataset in dict.fromkeys(record["dataset"] for record in records):
        group = [record for record in records if record["dataset"] == dataset]
        for record in group:
            row = [Cell(record["method"]), Cell(dataset), Cell(count(record))]
            for metric in metrics:
                choose = max if named(metric).higher_is_better else min
                best = choose((r[metric] for r in group if metric in r), default=0)
                text = f"{record[metric]:.4f}" if metric in record else "–"
                row.append(Cell(text, len(group) > 1 and text == f"{best:.4f}"))
            rows.append(row)
    return Table(["method", "dataset", "images", *metrics], rows, labels=2)


def interval_table(records: Sequence[Record]) -> Table:
    def cell(interval: list[float] | None) -> Cell:
        return Cell("{:.3f} to {:.3f}".format(*interval) if interval else "–")

    metrics = columns(records)
    rows = [
        [Cell(r["method"]), Cell(r["dataset"]), *(cell(r["intervals"].get(m)) for m in metrics)]
        for r in records
    ]
    return Table(["method", "dataset", *metrics], rows, labels=2)


def difference_table(records: Sequence[Record]) -> Table:
    """Each method minus the first. A difference whose interval excludes 0 is marked."""
    rows = []
    for record in records:
        for metric in columns([record]) if "differences" in record else ():
            gap = record["differences"][metric]
            low, high = gap["interval"]
            labels = f"{record['method']} - {record['compared_with']}", record["dataset"], metric
            value = Cell(f"{gap['value']:+.4f}", low > 0 or high < 0)
            rows.append([*map(Cell, labels), value, Cell(f"{low:+.4f} to {high:+.4f}")])
    return Table(["methods", "dataset", "metric", "difference", "95% interval"], rows, labels=3)


def _lines(table: Table, escape: Callable[[str], str], mark: str) -> list[list[str]]:
    def render(cell: Cell) -> str:
        text = escape(escaping.printable(cell.text))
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
    header, *rows = _lines(table, escaping.markdown, "**{}**")
    rule = ["---" if i < table.labels else "--:" for i in range(len(header))]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def as_html(table: Table) -> str:
    header, *rows = _lines(table, html.escape, "<b>{}</b>")
    lines = [f"<tr><th>{'</th><th>'.join(header)}</th></tr>"]
    lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
    return f"<table>{''.join(lines)}</table>"


def as_latex(table: Table) -> str:
    header, *rows = (
        " & ".join(line) + r" \\" for line in _lines(table, escaping.latex, r"\textbf{{{}}}")
    )
    alignment = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return "\n".join([*lines, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
