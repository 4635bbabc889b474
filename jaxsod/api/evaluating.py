"""`jaxsod.evaluate`: models on sets, and their report."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsod import runtime
from jaxsod.api.narration import narrating
from jaxsod.data.catalogue import Catalogue, data_folder
from jaxsod.data.overlap import unseen
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError
from jaxsod.evaluation import models
from jaxsod.evaluation.memory import Memory, stamp_of_set
from jaxsod.evaluation.results import Result, distinct_names, source_of
from jaxsod.files import digest
from jaxsod.inference import cost
from jaxsod.inference.detector import Detector
from jaxsod.metrics import Scorecard
from jaxsod.reports import tables
from jaxsod.reports.folder import ReportFolder
from jaxsod.reports.rendering import Style
from jaxsod.runs.folder import RunFolder, newest_run
from jaxsod.runs.loading import load_model, model_folder
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device

Name = str | os.PathLike[str]

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """As the command names them."""

    data: Sequence[Name] | Name | None = None
    data_dir: Name | None = None
    metrics: Sequence[str] = ()
    significance: bool = False
    examples: Sequence[str] = ()
    salient: str | None = None
    encoder_weights: str | None = None
    refine: bool | None = None
    include_trained: bool = False
    at_input_size: bool = False
    out: Name | None = None
    save_maps: bool = False
    no_report: bool = False


@dataclasses.dataclass(frozen=True)
class _Task:
    detector: Detector
    pairs: PairSet
    source: str
    maps: str | None


class Results(list[Result]):
    """One for each model and set. It prints as a table, and shows as one in a notebook."""

    def __repr__(self) -> str:
        return tables.as_text(self._table())

    def _repr_html_(self) -> str:
        return tables.as_html(self._table())

    def _table(self) -> tables.Table:
        return tables.score_table([result.record() for result in self])


def evaluate(
    model: Sequence[Name] | Name | None = None,
    data: Sequence[Name] | Name | None = None,
    **options: Any,
) -> Results:
    """Scores one model or several. It writes a report only with `out` or `save_maps`.

    By default the model is the newest run, and the data its test sets. See `Options`.
    """
    with narrating():
        return evaluate_models(_listed(model), Options(data=data, **options), always_report=False)


def evaluate_models(names: Sequence[Name] | None, options: Options, always_report: bool) -> Results:
    runtime.keep_freed_memory()
    runtime.cache_compilations()
    card = Scorecard(options.metrics)
    named = {model_folder(name).resolve(): name for name in names or [newest_run()]}
    loaded = [
        dataclasses.replace(load_model(name, options.encoder_weights), name=short)
        for name, short in zip(named.values(), distinct_names(list(named)), strict=True)
    ]
    folder = None
    if always_report or options.out or options.save_maps:
        out = options.out or _default_out(list(named.values()), loaded[0], options)
        folder = ReportFolder(Path(out).expanduser())

    tasks, open_sets = [], functools.cache(_open_sets)  # models mostly share their sets
    for path, model in zip(named, loaded, strict=True):
        detector = Detector(model, options.refine)
        source = source_of(path, detector.refine, options.include_trained)
        for pairs in _test_sets(model, options, open_sets):
            dataset, maps = models.label(pairs, model.size if options.at_input_size else None), None
            if folder and options.save_maps:
                maps = folder.maps_folder(model.name, source, pairs, dataset, len(loaded) == 1)
            tasks.append(_Task(detector, pairs, source, maps))

    style = Style(options.metrics, options.significance, options.examples)
    style.check([task.pairs for task in tasks])
    reports = bool(folder) and not options.no_report
    results, memory = Results(), Memory(folder.path if folder else None, card)
    try:
        for task in tasks:
            results.append(_run(task, folder, memory, options))
    finally:
        if folder and results:  # even if a later set fails, or is interrupted
            folder.add(results, style if reports and len(results) == len(tasks) else None)
    return results


def _listed(names: Sequence[Name] | Name | None) -> list[Name]:
    return [names] if isinstance(names, str | os.PathLike) else list(names or ())


def _default_out(names: list[Name], first: TrainedModel, options: Options) -> Path:
    if len(names) > 1:
        return Path("scores")
    run = RunFolder(model_folder(names[0]))
    out = run.path / "evaluation" if run.saved_steps() else Path("scores", first.name)
    return Path(f"{out}-{first.size}") if options.at_input_size else out


def _test_sets(
    model: TrainedModel, options: Options, open_sets: Callable[..., list[PairSet]]
) -> list[PairSet]:
    data_dir = data_folder(options.data_dir) or model.data_dir
    if named := tuple(os.fspath(name) for name in _listed(options.data)):
        sets = open_sets(named, data_dir, options.salient, required=True)
    else:
        salient = options.salient or model.salient
        sets = open_sets(tuple(model.test_sets), data_dir, salient, required=False)
    return sets if options.include_trained else [unseen(pairs, model.trained_on) for pairs in sets]


def _open_sets(
    names: Sequence[str], data_dir: Path | None, salient: str | None, required: bool
) -> list[PairSet]:
    catalogue = Catalogue(data_dir, salient, download=required)
    sets = catalogue.open_each(names) if required else catalogue.open_present(names)
    if not sets:
        raise UserError(
            "There is nothing to score. Say where the test sets are with --data-dir, or give "
            "--data with a folder of pairs or a benchmark to download."
        )
    for pairs in sets:
        pairs.announce()
        pairs.check_files()
    return sets


def _run(task: _Task, folder: ReportFolder | None, memory: Memory, options: Options) -> Result:
    detector, pairs, model = task.detector, task.pairs, task.detector.model
    slot = ascii((task.source, pairs.name, options.at_input_size))
    state = _state_of(model), stamp_of_set(pairs), pairs.look_alikes, device.inference_dtype().name
    if state[0] and not task.maps and (kept := memory.recall(slot, state)):
        log.info("%s: %s is unchanged, and not scored again.", pairs.name, model.name)
        result = models.result_of(detector, pairs, *kept, options.at_input_size)
    else:
        saving = folder.saving_maps(task.maps) if folder and task.maps else contextlib.nullcontext()
        with saving as save_map:
            result = models.evaluate(
                detector, pairs, save_map, options.at_input_size, options.metrics
            )
        result.details.update(cost.size_of(detector))
    if folder and not options.no_report and "images_per_second" not in result.details:
        result.details["images_per_second"] = cost.images_per_second(detector)
    memory.keep(slot, state, result.scores, result.details)

    if result.details["refined"]:
        log.info("%s: edges were refined. --no-refine scores the network's maps.", result.dataset)
    result = dataclasses.replace(result, details={"source": task.source} | result.details)
    if folder and task.maps:
        files = [str(folder.path / task.maps / f"{name}.png") for name in pairs.names]
        return dataclasses.replace(
            result, details=result.details | {"maps": task.maps}, files=files
        )
    return result


def _state_of(model: TrainedModel) -> str | None:
    """Changes with anything that changes its maps. None if a user's code may have."""
    if not all(stage.config.is_built_in for stage in model.stages().values()):
        return None
    stages = [stage.config for stage in model.stages().values()]
    variables = [stage.variables for stage in model.stages().values()]
    weights = [digest(np.asarray(leaf).tobytes()) for leaf in jax.tree.leaves(variables)]
    return digest(ascii((stages, model.size, model.step, weights)).encode())
