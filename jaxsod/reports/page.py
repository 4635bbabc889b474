"""The report as one HTML page that needs no other file."""

from collections.abc import Sequence

import jinja2

from jaxsod.evaluation.results import Record
from jaxsod.metrics import METRICS
from jaxsod.reports import tables
from jaxsod.reports.exhibits import Exhibit, data_url


def render_page(
    records: Sequence[Record], shown: Sequence[tuple[Record, Exhibit]], plots: dict[str, bytes]
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxsod.reports", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("page.html.jinja").render(
        scores=tables.score_table(records),
        others=tables.score_table(records, [m for m in METRICS if m not in tables.HEADLINE]),
        intervals=tables.interval_table(records),
        differences=tables.difference_table(records),
        plots={name: data_url(data, "png") for name, data in plots.items() if name.endswith("png")},
        galleries=[(record, exhibit["gallery"]) for record, exhibit in shown],
    )
