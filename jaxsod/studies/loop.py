"""Running a plan's trials, and reporting them as they finish."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxsod import config_io
from jaxsod.config import Config
from jaxsod.errors import UserError, listing
from jaxsod.outputs import OutputFolder
from jaxsod.reports import tables
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.formats import read_json, write_json
from jaxsod.studies import plots, summary
from jaxsod.studies.plans import Plan
from jaxsod.studies.trial import Outcome, recorded, run_trial
from jaxsod.training import setup

_FILES = (
    *("table.md", "table.tex"),
    *(f"{plot}.{kind}" for plot in ("learning_curves", "pr_curve") for kind in ("png", "pdf")),
)

log = logging.getLogger(__name__)


def run_study(
    plan: Plan, config: Config, seeds: Sequence[int], workdir: Path, data_dir: Path | None = None
) -> None:
    """Runs the study in `workdir`, or adds to the one there."""
    # Seed by seed, so that an unfinished study already has every trial once.
    runs = [
        (name, plan.config(name, config, seed))
        for seed in dict.fromkeys(seeds)
        for name in plan.trials
    ]
    for _, trial in runs[: len(plan.trials)]:  # so that no mistake waits for the trials before it
        setup.check(trial)
    with RunFolder(workdir).locked():
        files, earlier = OutputFolder(workdir), _earlier_trials(workdir, plan, config)
        if earlier:
            files.adopt(_FILES, last="pr_curve.pdf")
        plan = dataclasses.replace(
            plan, trials={trial["name"]: trial["settings"] for trial in earlier} | plan.trials
        )
        configs = {trial["name"]: trial["config"] for trial in earlier if "config" in trial}
        configs |= {name: config_io.to_dict(own) for name, own in plan.configs.items()}
        outcomes = _finished_runs(workdir, plan, earlier)
        for number, (name, trial) in enumerate(runs, start=1):
            log.info("\nTrial %d of %d: %s, seed %d", number, len(runs), name, trial.seed)
            folder = workdir / name / f"seed{trial.seed}"
            outcomes[name][trial.seed] = run_trial(plan, trial, folder, data_dir)
            by_seed = {name: [each[s] for s in sorted(each)] for name, each in outcomes.items()}
            complete = all(run.seed in outcomes[name] for name, run in runs)
            study = summary.summarise(plan, config, by_seed, complete, configs)
            write_json(workdir / "study.json", study)

        table = summary.table(study)
        files.write("table.md", tables.as_markdown(table))
        files.write("table.tex", tables.as_latex(table))
        for name, content in plots.draw(by_seed).items():
            files.write(name, content)
    log.info("\n%s\n", tables.as_text(table))
    if best := study.get("best"):
        settings = " ".join(
            f"--config.{k}={summary.shown(v)}" for k, v in plan.trials[best].items()
        )
        log.info("The lowest validation loss is %s's: %s", best, settings)
    log.info("The table, the plots and study.json are in %s", workdir)


def _earlier_trials(workdir: Path, plan: Plan, config: Config) -> list[dict[str, Any]]:
    """Those in the folder's study.json. Refuses a study that this one cannot add to."""
    if not (path := workdir / "study.json").exists():
        return []
    earlier = read_json(path)
    stored = {trial["name"]: trial["config"] for trial in earlier["trials"] if "config" in trial}
    pairs = [(stored[name], plan.configs[name]) for name in plan.configs if name in stored]
    changes = []
    for settings, now in pairs if plan.configs else [(earlier["config"], config)]:
        before = config_io.from_dict(Config, settings, str(path))
        changes += config_io.differences(dataclasses.replace(before, seed=now.seed), now)
    if earlier["study"] != plan.study:
        changes.insert(0, f"study: {earlier['study']} -> {plan.study}")
    elif plan.averages and len(earlier["trials"]) != len(plan.trials):
        changes.insert(0, f"folds: {len(earlier['trials'])} -> {len(plan.trials)}")
    if changes:
        raise UserError(
            f"{workdir} holds a study with other settings:{listing(changes)}\n"
            "Restore them to resume it, or give another --workdir."
        )
    return earlier["trials"]


def _finished_runs(
    workdir: Path, plan: Plan, earlier: list[dict[str, Any]]
) -> dict[str, dict[int, Outcome]]:
    """By trial and seed. A run whose folder is gone keeps its scores, though not its curves."""
    outcomes: dict[str, dict[int, Outcome]] = {name: {} for name in plan.trials}
    for trial in earlier:
        for run in trial["runs"]:
            outcomes[trial["name"]][run["seed"]] = run | {"curves": {}, "history": []}
    for name, by_seed in outcomes.items():
        for outcome in filter(None, map(recorded, (workdir / name).glob("seed*"))):
            by_seed[outcome["seed"]] = outcome
    return outcomes
