"""The comparison as LaTeX, Markdown, HTML and CSV."""

import dataclasses
import html
import math
import re
from collections.abc import Callable, Sequence

from jaxsod.metrics.metric import Metric
from jaxsod.reports import escaping
from jaxsod.reports.comparison import Comparison, Group, Score

_MOST_COLUMNS = 24  # of numbers side by side in LaTeX. Further sets go underneath
_SYMBOLS = {r"\alpha": "α", r"\beta": "β", r"\gamma": "γ", r"\xi": "ξ", r"\bar{F}": "F̄"}


@dataclasses.dataclass(frozen=True)
class _Markup:
    escape: Callable[[str], str]
    places: tuple[str, str, str]
    lead: str
    partial: str
    dash: str

    def score(self, score: Score) -> str:
        if score.value is None:
            return self.dash
        text = self.places[score.place - 1] % score.text if score.place else score.text
        return text + self.lead * score.is_clear_lead + self.partial * score.is_partial

    def rows(
        self, table: Comparison, groups: Sequence[Group], costs: bool = True
    ) -> list[list[str]]:
        return [
            [self.escape(escaping.printable(method))]
            + [self._cost(values[i]) for values in table.costs.values() if costs]
            + [self.score(score) for group in groups for score in group.scores[i]]
            for i, method in enumerate(table.methods)
        ]

    def _cost(self, value: float | None) -> str:
        if not value:
            return self.dash
        return f"{value:.{min(max(2 - math.floor(math.log10(value)), 0), 4)}f}"


_LATEX = _Markup(
    escaping.latex,
    (r"\textbf{%s}", r"\underline{%s}", r"\textit{%s}"),
    r"\rlap{$^\dagger$}",
    r"\rlap{$^*$}",
    "--",
)
_MARKDOWN = _Markup(escaping.markdown, ("**%s**", "<ins>%s</ins>", "*%s*"), "†", r"\*", "–")
_HTML = _Markup(html.escape, ("<b>%s</b>", "<u>%s</u>", "<i>%s</i>"), "†", "*", "–")


def as_latex(table: Comparison) -> str:
    each = len(table.metrics)
    blocks = math.ceil((len(table.costs) + each * len(table.groups)) / _MOST_COLUMNS)
    size = math.ceil(len(table.groups) / blocks)
    lines = [
        r"% Needs \usepackage{booktabs}. With graphicx, it also shrinks to fit the line.",
        *(f"% {note}".replace("†", "(dagger)") for note in table.notes()),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{2pt}",
        r"\providecommand{\resizebox}[3]{#3}",
    ]
    for start in range(0, len(table.groups), size):
        lines += [r"\par\medskip"] * bool(start)
        lines.append(r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
        lines += _tabular(table, table.groups[start : start + size], with_costs=not start)
    return "\n".join([*lines, r"\endgroup", ""])


def _tabular(table: Comparison, groups: Sequence[Group], with_costs: bool) -> list[str]:
    each, costs = len(table.metrics), list(table.costs) * with_costs
    firsts = [2 + len(costs) + i * each for i in range(len(groups))]
    titles = [escaping.latex(escaping.printable(group.title)) for group in groups]
    symbols = [
        (m.label if _is_formula(m) else escaping.latex(m.label))
        + (r"$\!\uparrow$" if m.higher_is_better else r"$\!\downarrow$")
        for m in table.metrics
    ]

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = "l" + "r" * len(costs) + (r"@{\hspace{6pt}}" + "c" * each) * len(groups)
    return [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line([""] * (1 + len(costs)) + [rf"\multicolumn{{{each}}}{{c}}{{{t}}}" for t in titles]),
        "".join(rf"\cmidrule(r){{{first}-{first + each - 1}}}" for first in firsts),
        line(
            [
                "Method",
                *costs,
                *(rf"{{\scriptsize$\!${symbol}$\!$}}" for symbol in symbols * len(groups)),
            ]
        ),
        r"\midrule",
        *map(line, _LATEX.rows(table, groups, with_costs)),
        r"\bottomrule",
        r"\end{tabular}}",
    ]


def as_markdown(table: Comparison) -> str:
    header = ["Method", *table.costs] + [
        f"{escaping.markdown(escaping.printable(group.title))} {_symbol(metric, escaping.markdown)}"
        for group in table.groups
        for metric in table.metrics
    ]
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *_MARKDOWN.rows(table, table.groups)]
    notes = "".join(f"\n{escaping.markdown(note)}\n" for note in table.notes())
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + notes


def as_html(table: Comparison) -> str:
    span = len(table.metrics)
    lead = [f'<th rowspan="2">{header}</th>' for header in table.costs]
    titles = [
        f'<th colspan="{span}">{html.escape(escaping.printable(g.title))}</th>'
        for g in table.groups
    ]
    symbols = [f'<th title="{m.name}">{_symbol(m, html.escape)}</th>' for m in table.metrics]
    lines = [['<th rowspan="2" class="name">Method</th>', *lead, *titles], symbols * len(titles)]
    for method, *cells in _HTML.rows(table, table.groups):
        lines.append([f'<td class="name">{method}</td>', *(f"<td>{cell}</td>" for cell in cells)])
    return f"<table>{''.join(f'<tr>{chr(10).join(line)}</tr>' for line in lines)}</table>"


def as_csv(table: Comparison) -> str:
    """With every digit and no marks, for spreadsheets."""
    columns = [
        f"{group.dataset} {metric.name}" for group in table.groups for metric in table.metrics
    ]
    rows = [
        [method, *(values[i] for values in table.costs.values())]
        + [score.value for group in table.groups for score in group.scores[i]]
        for i, method in enumerate(table.methods)
    ]
    return escaping.csv_text([["method", *table.costs, *columns], *rows])


def _is_formula(metric: Metric) -> bool:
    return bool(re.fullmatch(r"\$[^$]+\$", metric.label))


def _symbol(metric: Metric, escape: Callable[[str], str]) -> str:
    """Its label and direction, with HTML's subscripts in place of LaTeX's."""
    arrow = "↑" if metric.higher_is_better else "↓"
    if not _is_formula(metric):
        return escape(metric.label) + arrow
    text = re.sub(r"\\mathrm\{(.*?)\}", r"{\1}", html.escape(metric.label[1:-1]))
    for command, symbol in _SYMBOLS.items():
        text = text.replace(command, symbol)
    for mark, tag in (("_", "sub"), (r"\^", "sup")):
        text = re.sub(rf"{mark}(?:\{{(.*?)\}}|(.))", rf"<{tag}>\1\2</{tag}>", text)
    return re.sub(r"[{}]", "", text) + arrow
