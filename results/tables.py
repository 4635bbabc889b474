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
PAGES = [FOLDER.parent / "docs" / name for name in ("results.md", "performance.md")]
PUBLISHED = tomllib.loads((FOLDER / "published.toml").read_text())

_FIT = [(name, metric) for name in ("training", "validation") for metric in ("accuracy", "loss")]
_FOLD = "ecssd:fold0-test"


def read(name: str) -> Any:
    return json.loads((FOLDER / name).read_text())


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return as_markdown(Table(header, [list(map(Cell, row)) for row in rows], labels=1))


def scores(run: str, metrics: tuple[str, ...]) -> str:
    """A run's scores with their intervals, under the paper's if there are any."""
    rows = []
    if paper := PUBLISHED.get(run):
        rows.append(["The paper", "", *(f"{paper[m]:.4f}" if m in paper else "" for m in metrics)])
    for path in sorted((FOLDER / run).glob("scores*.json")):
        for entry in json.loads(path.read_text()):
            cells = [
                "{:.4f} ({:.3f} to {:.3f})".format(entry[m], *entry["intervals"][m])
                for m in metrics
            ]
            rows.append(
                [entry["dataset"], count_label(entry["images"], entry["full_size"]), *cells]
            )
    return markdown(["Set", "Images", *metrics], rows)


def methods(run: str, metrics: tuple[str, ...]) -> str:
    """Each method's scores, then the last one's paired differences from the first."""
    entries = read(f"{run}/scores.json")
    rows = [[entry["method"], *(f"{entry[m]:.4f}" for m in metrics)] for entry in entries]
    gaps = [entries[-1]["differences"][m] for m in metrics]
    cells = ["{:+.4f} ({:+.3f} to {:+.3f})".format(g["value"], *g["interval"]) for g in gaps]
    return markdown(["Encoder", *metrics], [*rows, ["Difference", *cells]])


def study(name: str, columns: list[tuple[str, str]], settings: tuple[str, ...] = ()) -> str:
    """A row for each trial. The paper's figure follows ours, in brackets."""
    record, rows = read(f"{name}/study.json"), []
    mean = [{"name": "mean", "summary": record["mean"]}] if "mean" in record else []
    for trial in record["trials"] + mean:
        row = [trial["name"], *(str(trial["settings"][f"optimizer.{key}"]) for key in settings)]
        for pairs, metric in columns:
            ours = with_spread(trial["summary"][pairs][metric]) if trial["summary"] else "diverged"
            paper = PUBLISHED.get(name, {}).get(trial["name"], {}).get(pairs, {}).get(metric)
            row.append(f"{ours} ({paper:.4f})" if paper else ours)
        rows.append(row)
    one_set = len({pairs for pairs, _ in columns}) == 1
    header = [metric if one_set else f"{pairs} {metric}" for pairs, metric in columns]
    return markdown(["Trial", *settings, *header], rows)


def training_losses(run: str) -> str:
    lines = map(json.loads, (FOLDER / run / "metrics.jsonl").read_text().splitlines())
    logged = [line for line in lines if "loss" in line]
    rows = [[key, *(f"{line[key]:.3f}" for line in logged)] for key in ("learning_rate", "loss")]
    return markdown(["Step", *(str(line["step"]) for line in logged)], rows)


def speed(name: str) -> str:
    rows = map(speed_rows.Row.from_record, read(f"speed/{name}.json")["rows"])
    return speed_rows.as_markdown(list(rows), targets=False) + "\n"


def of(pairs: str, *metrics: str) -> list[tuple[str, str]]:
    return [(pairs, metric) for metric in metrics]


TABLES: dict[str, Callable[[str], str]] = {
    "sdcnet_short": lambda run: scores(run, ("adaptive_f", "adaptive_iou", "adaptive_mae")),
    "aanet_short": lambda run: scores(run, ("adaptive_f", "max_f_of_mean_pr", "mae", "s_measure")),
    "encoders": lambda run: methods(run, ("adaptive_f", "max_f_of_mean_pr", "mae", "s_measure")),
    "aanet_rates": training_losses,
    "aanet_ablation": lambda name: study(
        name, of("duts_te", "adaptive_f", "mae") + of("ecssd", "adaptive_f", "mae")
    ),
    "sdcnet_ablation": lambda name: study(name, of(_FOLD, "adaptive_iou", "adaptive_f", "mae")),
    "cross_validation": lambda name: study(name, _FIT + of("validation", "adaptive_f")),
    "backbones": lambda name: study(name, _FIT),
    "modes": lambda name: study(name, of("validation", "accuracy", "loss", "adaptive_f")),
    "search": lambda name: study(
        name, of("validation", "loss"), settings=("learning_rate", "momentum", "beta2")
    ),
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
