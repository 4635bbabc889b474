"""From the outcomes of trials to study.json, and from that to a table."""

import statistics
from collections.abc import Sequence
from typing import Any

from jaxsod import config_io, registry
from jaxsod.config import Config
from jaxsod.data.sets import count_label
from jaxsod.metrics import METRICS
from jaxsod.reports.tables import Cell, Table
from jaxsod.studies.plans import Plan

Scores = dict[str, dict[str, Any]]  # by set, then by metric
Spread = dict[str, Any]  # "mean", and "std" if there are several values

_COLUMNS = "loss", "accuracy", "max_f_of_mean_pr", "adaptive_f", "adaptive_iou", "mae", "s_measure"
_LEFT_IN_RUN_FOLDERS = ("curves", "history", "fingerprint", "test_files", "superseded")


def summarise(
    plan: Plan,
    config: Config,
    outcomes: dict[str, list[dict[str, Any]]],
    complete: bool,
    configs: dict[str, Any],
) -> dict[str, Any]:
    """`configs` holds those of the trials that have their own, as JSON."""
    trials: list[dict[str, Any]] = [
        {
            "name": name,
            "settings": plan.trials[name],
            **({"config": configs[name]} if name in configs else {}),
            "summary": _spreads([run["scores"] for run in runs]),
            "runs": [{k: run[k] for k in run if k not in _LEFT_IN_RUN_FOLDERS} for run in runs],
        }
        for name, runs in outcomes.items()
    ]
    study: dict[str, Any] = {"study": plan.study, "complete": complete}
    # Leaving out a diverged seed or fold would flatter what is left.
    stable = [trial for trial in trials if trial["runs"] and not _diverged(trial)]
    if plan.chooses and complete and stable:
        study["best"] = min(stable, key=lambda t: t["summary"]["validation"]["loss"]["mean"])[
            "name"
        ]
    if plan.averages and complete and len(stable) == len(trials):
        study["mean"] = _spreads([_means(trial["summary"]) for trial in trials])
    return study | {"config": config_io.to_dict(config), "trials": trials}


def table(study: dict[str, Any]) -> Table:
    """A row for each set and trial."""
    trials, rows = study["trials"], []
    known = {metric for trial in trials for row in trial["summary"].values() for metric in row}
    columns = [*_COLUMNS, *(m for m in registry.metrics if m in known and m not in METRICS)]
    varied = [
        field
        for field in trials[0]["settings"]
        if study["study"] == "search" and field != "optimizer.name"
    ]
    for name in dict.fromkeys(name for trial in trials for name in trial["summary"]) or [""]:
        for trial in trials:
            scored = [run["scores"][name] for run in trial["runs"] if name in run["scores"]]
            images = count_label(scored[0]["images"], scored[0]["full_size"]) if scored else ""
            seeds, failed = len(trial["runs"]), _diverged(trial)
            settings = [shown(trial["settings"][field]) for field in varied]
            runs = f"{failed} of {seeds} diverged" if failed else str(len(scored))
            scores = _cells(trial["summary"].get(name, {}), columns)
            rows.append([name, trial["name"], *settings, runs, images, *scores])
        if "mean" in study:
            rows.append([name, "mean", "", "", *_cells(study["mean"][name], columns)])
    header = ["set", "trial", *(field.rpartition(".")[2] for field in varied), "seeds", "images"]
    return Table([*header, *columns], [list(map(Cell, row)) for row in rows], labels=2)


def shown(setting: Any) -> str:
    """As the command line takes it."""
    return ",".join(map(str, setting)) if isinstance(setting, list) else str(setting)


def with_spread(spread: Spread) -> str:
    return f"{spread['mean']:.4f}" + (f" ± {spread['std']:.4f}" if "std" in spread else "")


def _cells(spreads: dict[str, Spread], columns: list[str]) -> list[str]:
    return [with_spread(spreads[metric]) if metric in spreads else "" for metric in columns]


def _diverged(trial: dict[str, Any]) -> int:
    return sum(run["status"] == "diverged" for run in trial["runs"])


def _spreads(repeats: Sequence[Scores]) -> Scores:
    def spread(values: list[float]) -> Spread:
        mean = {"mean": statistics.fmean(values)}
        return mean | {"std": statistics.stdev(values)} if len(values) > 1 else mean

    names = dict.fromkeys(name for scores in repeats for name in scores)
    return {
        name: {
            metric: spread(values)
            for metric in ("loss", *registry.metrics)
            if (values := [s[name][metric] for s in repeats if metric in s.get(name, ())])
        }
        for name in names
    }


def _means(summary: Scores) -> Scores:
    return {name: {m: spread["mean"] for m, spread in row.items()} for name, row in summary.items()}
