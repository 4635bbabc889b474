"""The report folder that `score` and `evaluate` write."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxsod.files import write_bytes, write_text
from jaxsod.reports import tables
from jaxsod.reports.results import Result, record

__all__ = ["Result", "publish"]

log = logging.getLogger(__name__)


def publish(results: Sequence[Result], folder: Path, report: bool = True) -> None:
    """Prints the table and writes scores.json, and with `report` everything else."""
    table, differences = tables.score_table(results), tables.difference_table(results)
    log.info("\n%s\n", tables.as_text(table))
    if differences.rows:
        log.info("%s\n", tables.as_text(differences))
        log.info("* marks the best score, and a difference whose interval excludes 0.")
    records = [record(result, results) for result in results]
    write_text(folder / "scores.json", json.dumps(records, indent=2) + "\n")
    log.info("Scores: %s", folder / "scores.json")
    if not report:
        if (folder / "report.html").exists():
            log.warning("The other files in %s are from an earlier report.", folder)
        return

    # Matplotlib takes as long to import as a small set takes to score.
    from jaxsod.reports.page import render_page
    from jaxsod.reports.plots import draw_curves

    write_text(folder / "per_image.csv", tables.per_image_csv(results))
    write_text(folder / "table.md", tables.as_markdown(table))
    write_text(folder / "table.tex", tables.as_latex(table))
    plots = draw_curves(results)
    for name, content in plots.items():
        write_bytes(folder / name, content)
    write_text(folder / "report.html", render_page(results, plots))
    log.info("Report, with curves and pictures: %s", folder / "report.html")
