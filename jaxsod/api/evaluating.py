"""Scoring models on sets into a report folder: all that `jaxsod evaluate` does."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxsod.data.catalogue import Catalogue
from jaxsod.data.overlap import unseen
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError
from jaxsod.evaluation.models import evaluate, label
from jaxsod.evaluation.results import Result, distinct_names, source_of
from jaxsod.inference.detector import Detector
from jaxsod.reports.folder import ReportFolder
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.loading import load_model, model_folder
from jaxsod.runs.model import TrainedModel

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """As the command names them."""

    data: Sequence[str] | None = None
    data_dir: Path | None = None
    salient: str | None = None
    encoder_weights: str | None = None
    refine: bool | None = None
    include_trained: bool = False
    at_input_size: bool = False
    out: Path | None = None
    save_maps: bool = False
    no_report: bool = False


@dataclasses.dataclass(frozen=True)
class _Task:
    detector: Detector
    pairs: PairSet
    source: str
    maps: str | None


def evaluate_models(names: Sequence[str | Path], options: Options) -> list[Result]:
    named = {model_folder(name).resolve(): name for name in names}
    models = [
        dataclasses.replace(load_model(name, options.encoder_weights), name=short)
        for name, short in zip(named.values(), distinct_names(list(named)), strict=True)
    ]
    folder = ReportFolder(options.out or _default_out(list(named.values()), models[0], options))

    tasks = []
    for path, model in zip(named, models, strict=True):
        detector = Detector(model, options.refine)
        source = source_of(path, detector.refine, options.include_trained)
        for pairs in _test_sets(model, options):
            dataset, maps = label(pairs, model.size if options.at_input_size else None), None
            if options.save_maps:
                maps = folder.maps_folder(model.name, source, pairs, dataset, len(models) == 1)
            tasks.append(_Task(detector, pairs, source, maps))

    results: list[Result] = []
    try:
        for task in tasks:
            results.append(_run(task, folder, options.at_input_size))
    finally:
        if results:  # even if a later set fails, or is interrupted
            folder.add(results, report=not options.no_report and len(results) == len(tasks))
    return results


def _default_out(names: list[str | Path], first: TrainedModel, options: Options) -> Path:
    if len(names) > 1:
        return Path("scores")
    run = RunFolder(model_folder(names[0]))
    out = run.path / "evaluation" if run.saved_steps() else Path("scores", first.name)
    return Path(f"{out}-{first.size}") if options.at_input_size else out


def _test_sets(model: TrainedModel, options: Options) -> list[PairSet]:
    data_dir = options.data_dir or model.data_dir
    if options.data:
        sets = Catalogue(data_dir, options.salient, download=True).open_each(options.data)
    else:
        sets = Catalogue(data_dir, options.salient or model.salient).open_present(model.test_sets)
    if not sets:
        raise UserError(
            "There is nothing to score. Say where the test sets are with --data-dir, or give "
            "--data with a folder of pairs or a benchmark to download."
        )
    for pairs in sets:
        pairs.announce()
        pairs.check_files()
    return sets if options.include_trained else [unseen(pairs, model.trained_on) for pairs in sets]


def _run(task: _Task, folder: ReportFolder, at_input_size: bool) -> Result:
    with folder.saving_maps(task.maps) if task.maps else contextlib.nullcontext() as save_map:
        result = evaluate(task.detector, task.pairs, save_map, at_input_size)
    if result.details["refined"]:
        log.info("%s: edges were refined. --no-refine scores the network's maps.", result.dataset)
    details = {"source": task.source} | ({"maps": task.maps} if task.maps else {})
    return dataclasses.replace(result, details=details | result.details)
