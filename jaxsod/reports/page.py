"""The report as one HTML page that needs no other file."""

import jinja2

from jaxsod.metrics import METRICS
from jaxsod.reports import tables, typesetting
from jaxsod.reports.comparison import Comparison
from jaxsod.reports.entries import Entries
from jaxsod.reports.exhibits import data_url


def render_page(entries: Entries, comparison: Comparison, figures: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxsod.reports", "."), autoescape=True, trim_blocks=True
    )
    records = entries.records()
    pictures = {
        name: data_url(data, "png") for name, data in figures.items() if name.endswith("png")
    }
    return environment.get_template("page.html.jinja").render(
        comparison=typesetting.as_html(comparison),
        notes=comparison.notes(),
        metrics=[metric.name for metric in comparison.metrics],
        scores=tables.score_table(records),
        others=tables.score_table(records, [m for m in METRICS if m not in tables.HEADLINE]),
        intervals=tables.interval_table(records),
        differences=tables.difference_table(records),
        examples=pictures.pop("examples.png", None),
        plots=pictures,
        gallery_size=6 if len(records) <= 10 else 2,  # or the page would take tens of megabytes
        galleries=[(record, exhibit["gallery"]) for record, exhibit in entries.shown()],
    )
