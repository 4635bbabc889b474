"""One trial with one seed: trained, scored, and recorded in its run folder as trial.json."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

from jaxsod.config import Config
from jaxsod.data import splits
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.overlap import unseen
from jaxsod.data.sets import PairSet, joined
from jaxsod.errors import DivergedError
from jaxsod.evaluation.models import evaluate
from jaxsod.evaluation.results import source_of
from jaxsod.inference import cost
from jaxsod.inference.detector import Detector
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.formats import read_json, write_json
from jaxsod.runs.loading import load_model
from jaxsod.studies.plans import Plan
from jaxsod.training.inputs.datasets import RunData, open_run_data
from jaxsod.training.loop import train

Outcome = dict[str, Any]  # docs/studies.md lists its keys
_TRAINING_SAMPLE = 200

log = logging.getLogger(__name__)


def recorded(folder: Path) -> Outcome | None:
    return read_json(folder / "trial.json") if (folder / "trial.json").exists() else None


def run_trial(plan: Plan, config: Config, folder: Path, data_dir: Path | None) -> Outcome:
    """Does whatever an earlier call left undone. It never trains again, or drops a score."""
    run, outcome = RunFolder(folder), recorded(folder)
    run.check_can_hold(config)
    if (folder / "data.json").exists() and (earlier_dir := run.data().data_dir):
        data_dir = data_dir or Path(earlier_dir)
    tests, data = _test_sets(plan, config, data_dir), open_run_data(config.data, data_dir)
    if outcome:
        run.check_same_files(data.fingerprint)
        log.info("Already trained.")
        tests = {name: pairs for name, pairs in tests.items() if _lacks(outcome, name, pairs)}
    for pairs in tests.values():
        pairs.announce()
        pairs.check_files()

    outcome = outcome or _train(config, folder, data_dir, data, plan)
    if tests and outcome["status"] == "finished":
        if run.saved_steps():
            _score(outcome, folder, tests, are_tests=True)
        else:
            log.warning("%s has no checkpoint left to score on %s.", folder, ", ".join(tests))
    return outcome


def _test_sets(plan: Plan, config: Config, data_dir: Path | None) -> dict[str, PairSet]:
    catalogue = Catalogue(data_dir, config.data.salient, download=True)
    if plan.averages:
        return {"validation": joined([catalogue.open(name) for name in config.data.test])}
    names = () if plan.chooses else config.data.test
    return {pairs.name: pairs for pairs in catalogue.open_present(names)}


def _lacks(outcome: Outcome, name: str, pairs: PairSet) -> bool:
    """Whether it has no score on this set, or one on other files."""
    files = outcome.get("test_files", {}).get(name, pairs.source.fingerprint)
    return name not in outcome["scores"] or files != pairs.source.fingerprint


def _train(
    config: Config, folder: Path, data_dir: Path | None, data: RunData, plan: Plan
) -> Outcome:
    outcome: Outcome = {"seed": config.seed, "status": "finished", "scores": {}, "curves": {}}
    try:
        if train(config, folder, data_dir):
            raise KeyboardInterrupt
    except DivergedError as error:
        log.warning("Diverged: %s", error.problem)
        outcome |= {"status": "diverged", "problem": error.problem}
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    outcome["history"] = [json.loads(line) for line in lines]
    if outcome["status"] == "diverged":
        write_json(folder / "trial.json", outcome)
    else:
        sets = {"training": _sample(data.train)}
        sets |= {} if plan.averages else {"validation": data.validation}
        _score(outcome, folder, sets, are_tests=False)
    return outcome


def _score(outcome: Outcome, folder: Path, sets: dict[str, PairSet], are_tests: bool) -> None:
    """Adds to `outcome`, and saves it."""
    detector = Detector(load_model(folder))
    for name, pairs in sets.items():
        result = evaluate(
            detector, unseen(pairs, detector.model.trained_on) if are_tests else pairs
        )
        if earlier := outcome["scores"].get(name):
            outcome.setdefault("superseded", []).append(earlier)
        source = source_of(folder, detector.refine, False)
        outcome["scores"][name] = {"source": source} | result.record() | cost.size_of(detector)
        curves = result.scores.curves
        outcome["curves"][name] = {key: curves[key].tolist() for key in ("recall", "precision")}
        if are_tests:
            outcome.setdefault("test_files", {})[name] = pairs.source.fingerprint
    write_json(folder / "trial.json", outcome)


def _sample(pairs: PairSet) -> PairSet:
    chosen = set(splits.shuffled(pairs.names, "training")[:_TRAINING_SAMPLE])
    whole = dataclasses.replace(pairs, full_size=len(pairs.names))
    return whole.keeping(name in chosen for name in pairs.names)
