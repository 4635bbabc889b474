"""Every file of a report but scores.json."""

import dataclasses
from collections.abc import Iterator, Sequence

from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, listing
from jaxsod.reports import typesetting
from jaxsod.reports.comparison import compare
from jaxsod.reports.entries import Entries


@dataclasses.dataclass(frozen=True)
class Style:
    """As the commands name these options."""

    metrics: Sequence[str] = ()
    significance: bool = False
    examples: Sequence[str] = ()

    def check(self, sets: Sequence[PairSet]) -> None:
        """For use before any scoring."""
        known = {name for pairs in sets for name in pairs.names}
        if unknown := [name for name in self.examples if name not in known]:
            raise UserError(
                f"No set has these --examples. Names are like {sets[0].names[0]}:{listing(unknown)}"
            )


def render(entries: Entries, style: Style) -> Iterator[tuple[str, bytes | str]]:
    """Each file's name and content. The page is the last."""
    # Matplotlib takes as long to import as a small set takes to score.
    from jaxsod.reports.examples import draw_examples
    from jaxsod.reports.page import render_page
    from jaxsod.reports.plots import draw_curves

    table = compare(entries, style.metrics, style.significance)
    yield "table.tex", typesetting.as_latex(table)
    yield "table.md", typesetting.as_markdown(table)
    yield "table.csv", typesetting.as_csv(table)
    yield "per_image.csv", entries.per_image_csv()
    yield "curves.csv", entries.curves_csv()
    figures = draw_curves(entries) | draw_examples(entries, style.examples)
    yield from figures.items()
    yield "report.html", render_page(entries, table, figures)
