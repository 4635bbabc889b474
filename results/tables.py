"""Rewrites the docs' tables from the result files in this folder.

    python -m results.tables

A table stands between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.speed import rows as speed_rows
from jaxsod.data.sets import count_label
from jaxsod.reports.tables import Cell, Table, as_markdown
from jaxsod.studies.summary import with_spread

FOLDER = Path(__file__).parent
PAGES = [FOLDER.parent / f"docs/{name}.md" for name in ("results", "performance", "model-card")]
PUBLISHED = tomllib.loads((FOLDER / "published.toml").read_text())

_FOLD = "ecssd:fold0-test"
_USUAL = ("adaptive_f", "max_f_of_mean_pr", "mae", "s_measure")


def read(name: str) -> Any:
    return json.loads((FOLDER / name).read_text())


def markdown(header: list[str], rows: list[list[str]], labels: int = 1) -> str:
    return as_markdown(Table(header, [list(map(Cell, row)) for row in rows], labels=labels))


def with_intervals(entry: dict[str, Any], metrics: tuple[str, ...]) -> list[str]:
    return ["{:.4f} ({:.3f} to {:.3f})".format(entry[m], *entry["intervals"][m]) for m in metrics]


def scores(run: str, metrics: tuple[str, ...]) -> str:
    """A run's scores with their intervals, under the paper's if there are any."""
    rows = []
    if paper := PUBLISHED.get(run):
        rows.append(["The paper", "", *(f"{paper[m]:.4f}" if m in paper else "" for m in metrics)])
    for path in sorted((FOLDER / run).glob("scores*.json")):
        for entry in json.loads(path.read_text()):
            count = count_label(entry["images"], entry["full_size"])
            rows.append([entry["dataset"], count, *with_intervals(entry, metrics)])
    return markdown(["Set", "Images", *metrics], rows)


def methods(run: str, kind: str) -> str:
    """Each method's scores, then their paired differences. The paper's figure is in brackets."""
    entries, rows = read(f"{run}/scores.json"), []
    for entry in entries:
        paper = PUBLISHED.get(run, {}).get(entry["method"], {})
        rows.append([entry["method"], *(f"{entry[m]:.4f}{published(paper, m)}" for m in _USUAL)])
    for entry in entries[1:]:
        gaps = [entry["differences"][m] for m in _USUAL]
        cells = ["{:+.4f} ({:+.3f} to {:+.3f})".format(g["value"], *g["interval"]) for g in gaps]
        rows.append([f"{entry['method']} - {entry['compared_with']}", *cells])
    return markdown([kind, *_USUAL], rows)


def published(paper: dict[str, float], metric: str) -> str:
    return f" ({paper[metric]:.4f})" if metric in paper else ""


def study(name: str, pairs: str, metrics: tuple[str, ...]) -> str:
    """A row for each trial. The paper's figure follows ours, in brackets."""
    rows = []
    for trial in read(f"{name}/study.json")["trials"]:
        paper, ours = PUBLISHED[name].get(trial["name"], {}), trial["summary"][pairs]
        cells = [with_spread(ours[m]) + published(paper, m) for m in metrics]
        rows.append([trial["name"], *cells])
    return markdown(["Trial", *metrics], rows)


def refining(model: str) -> str:
    """Each set's scores with and without the later stages."""
    metrics = ("max_f_of_mean_pr", "mae", "s_measure", "max_f")
    entries = read(f"{model}/scores.json") + read(f"{model}/scores-no-refine.json")
    rows = [
        [e["dataset"], "refined" if e["refined"] else "first stage", *with_intervals(e, metrics)]
        for e in sorted(entries, key=lambda entry: entry["dataset"])
    ]
    return markdown(["Set", "Maps", *metrics], rows, labels=2)


def edges(model: str) -> str:
    figures = [(s, m) for s in ("cars", "mattes") for m in ("boundary_iou", "mae")]
    rows = [
        [name, *(f"{found[s][m]:.4f}" for s, m in figures)]
        for name, found in read(f"{model}/cutouts.json").items()
    ]
    return markdown(["Maps", *(f"{s}, {m}" for s, m in figures)], rows)


def speed(name: str) -> str:
    rows = map(speed_rows.Row.from_record, read(f"speed/{name}.json")["rows"])
    return speed_rows.as_markdown(list(rows)) + "\n"


TABLES: dict[str, Callable[[str], str]] = {
    "sdcnet_short": lambda run: scores(run, ("adaptive_f", "adaptive_iou", "adaptive_mae")),
    "aanet_short": lambda run: scores(run, _USUAL),
    "aanet_dino": refining,
    "edges": lambda _: edges("aanet_dino"),
    "encoders": lambda run: methods(run, "Encoder"),
    "dinov2": lambda run: methods(run, "Encoder"),
    "aanet_ablation": lambda run: methods(run, "Trial"),
    "sdcnet_ablation": lambda name: study(name, _FOLD, ("adaptive_iou", "adaptive_f", "mae")),
} | dict.fromkeys(("networks", "sizes", "encoder_steps", "commands"), speed)


def filled(page: Path) -> str:
    return re.sub(
        r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{TABLES[match[2]](match[2])}\n{match[3]}",
        page.read_text(),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page))
