"""One trial with one seed: trained, scored, and recorded in its run folder as trial.json."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

from jaxsod import config_io
from jaxsod.config import FREE_FIELDS, Config
from jaxsod.data import splits
from jaxsod.data.sets import PairSet, open_set
from jaxsod.errors import DivergedError
from jaxsod.evaluation import check_files, evaluate, find_test_sets, unseen
from jaxsod.files import digest
from jaxsod.inference.detector import Detector
from jaxsod.reports.results import record
from jaxsod.runs.formats import read_json, write_json
from jaxsod.runs.loading import load_model
from jaxsod.studies.plans import Plan
from jaxsod.training.datasets import open_run_data
from jaxsod.training.loop import train

Outcome = dict[str, Any]  # docs/studies.md lists its keys
_TRAINING_SAMPLE = 200

log = logging.getLogger(__name__)


def run_trial(plan: Plan, config: Config, folder: Path, data_dir: Path | None) -> Outcome:
    """Does whatever an earlier call left undone."""
    if plan.chooses:
        tests = {}
    elif plan.averages:
        tests = {"validation": open_set(config.data.test[0], data_dir, download=True)}
    else:
        tests = {pairs.name: pairs for pairs in find_test_sets(config.data.test, data_dir)}
    data, path = open_run_data(config.data, data_dir), folder / "trial.json"
    fingerprint = _fingerprint(config, data.fingerprint, tests)
    if path.exists() and (earlier := read_json(path))["fingerprint"] == fingerprint:
        log.info("Already done.")
        return earlier
    for pairs in tests.values():
        check_files(pairs)

    outcome: Outcome = {"seed": config.seed, "fingerprint": fingerprint}
    try:
        if train(config, folder, data_dir):
            raise KeyboardInterrupt
    except DivergedError as error:
        log.warning("Diverged: %s", error.problem)
        outcome |= {"status": "diverged", "problem": error.problem, "scores": {}, "curves": {}}
    else:
        sets = {"training": _sample(data.train), "validation": data.validation}
        outcome |= {"status": "finished"} | _score(folder, sets, tests)
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    write_json(path, outcome | {"history": [json.loads(line) for line in lines]})
    return read_json(path)


def _score(folder: Path, seen: dict[str, PairSet], tests: dict[str, PairSet]) -> dict[str, Any]:
    model = load_model(folder)
    sets = seen | {name: unseen(pairs, model.trained_on) for name, pairs in tests.items()}
    detector, scores, curves = Detector(model), {}, {}
    for name, pairs in sets.items():
        result = evaluate(detector, pairs)
        scores[name] = record(result, [result])
        curves[name] = {key: result.scores.curves[key].tolist() for key in ("recall", "precision")}
    return {"scores": scores, "curves": curves}


def _sample(pairs: PairSet) -> PairSet:
    chosen = set(splits.shuffled((p.name for p in pairs.pairs), "training")[:_TRAINING_SAMPLE])
    whole = dataclasses.replace(pairs, full_size=len(pairs.pairs))
    return whole.keeping(pair.name in chosen for pair in pairs.pairs)


def _fingerprint(config: Config, training_files: str, tests: dict[str, PairSet]) -> str:
    """Changes with anything that can change a trial's scores."""
    settings = {k: v for k, v in config_io.flatten(config).items() if k not in FREE_FIELDS}
    test_files = {name: pairs.source.fingerprint for name, pairs in tests.items()}
    return digest(json.dumps([settings, training_files, test_files], sort_keys=True).encode())
