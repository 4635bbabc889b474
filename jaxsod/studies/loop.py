"""Running a plan's trials, and reporting them as they finish."""

import logging
from collections.abc import Sequence
from pathlib import Path

from jaxsod import config_io
from jaxsod.config import Config
from jaxsod.errors import UserError, listing
from jaxsod.files import write_bytes, write_text
from jaxsod.reports import tables
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.formats import read_json, write_json
from jaxsod.studies import plots, summary
from jaxsod.studies.plans import Plan
from jaxsod.studies.trial import Outcome, run_trial

log = logging.getLogger(__name__)


def run_study(
    plan: Plan, config: Config, seeds: Sequence[int], workdir: Path, data_dir: Path | None = None
) -> None:
    """Runs the study in `workdir`, or resumes it there."""
    # Seed by seed, so that an unfinished study already has every trial once.
    runs = [
        (name, config_io.with_overrides(config, overrides | {"seed": seed}))
        for seed in dict.fromkeys(seeds)
        for name, overrides in plan.trials.items()
    ]
    with RunFolder(workdir).locked():
        _check_can_hold(workdir, plan, config)
        outcomes: dict[str, list[Outcome]] = {name: [] for name in plan.trials}
        for number, (name, trial) in enumerate(runs, start=1):
            log.info("\nTrial %d of %d: %s, seed %d", number, len(runs), name, trial.seed)
            folder = workdir / name / f"seed{trial.seed}"
            done = (folder / "trial.json").exists()
            outcomes[name].append(run_trial(plan, trial, folder, data_dir))
            # Going over finished trials again must not shorten the record of them.
            if not done or number == len(runs):
                study = summary.summarise(plan, config, outcomes, complete=number == len(runs))
                write_json(workdir / "study.json", study)

        table = summary.table(study)
        write_text(workdir / "table.md", tables.as_markdown(table))
        write_text(workdir / "table.tex", tables.as_latex(table))
        for name, content in plots.draw(outcomes).items():
            write_bytes(workdir / name, content)
    log.info("\n%s\n", tables.as_text(table))
    if best := study.get("best"):
        settings = " ".join(
            f"--config.{k}={summary.shown(v)}" for k, v in plan.trials[best].items()
        )
        log.info("The lowest validation loss is %s's: %s", best, settings)
    log.info("The table, the plots and study.json are in %s", workdir)


def _check_can_hold(workdir: Path, plan: Plan, config: Config) -> None:
    if not (path := workdir / "study.json").exists():
        return
    earlier = read_json(path)
    before = config_io.from_dict(Config, earlier["config"], str(path))
    changes = config_io.differences(config_io.with_overrides(before, {"seed": config.seed}), config)
    if earlier["study"] != plan.study:
        changes.insert(0, f"study: {earlier['study']} -> {plan.study}")
    if changes:
        raise UserError(
            f"{workdir} holds a study with other settings:{listing(changes)}\n"
            "Restore them to resume it, or give another --workdir."
        )
