"""Scoring folders of saliency maps against masks, on all cores."""

import collections
import functools
import logging
import multiprocessing
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import cv2
import numpy as np

from jaxsod import images, plugins
from jaxsod.data import catalogue
from jaxsod.data.sets import PairSet, Source
from jaxsod.errors import UserError, raise_for_files
from jaxsod.evaluation.memory import Memory, stamp, stamp_of_set
from jaxsod.evaluation.methods import Maps
from jaxsod.evaluation.results import Pictures, Result, source_of
from jaxsod.metrics import Row, Scorecard, Scores, summarise
from jaxsod.parallel import ordered_map, progress

_CHUNK = 32  # maps in one task
_MOST_WORKERS = 61 if sys.platform == "win32" else sys.maxsize

log = logging.getLogger(__name__)


def score_folders(
    found: Sequence[Maps],
    sets: Sequence[PairSet],
    metrics: Sequence[str],
    workers: int,
    memory: Memory,
) -> list[Result]:
    """Set by set. It scores only what `memory` lacks."""
    labels = [catalogue.short_name(pairs.name) for pairs in sets]
    results = []
    for pairs, label in zip(sets, labels, strict=True):
        dataset = label if labels.count(label) == 1 else pairs.name
        methods = [maps for maps in found if maps.set_name == pairs.name]
        for maps, (scores, details) in zip(
            methods, _recall_or_score(methods, pairs, metrics, workers, memory), strict=True
        ):
            if details["resized"]:
                log.info(
                    "%s: %s maps were resized to their masks' size.",
                    *(maps.method, f"{details['resized']:,}"),
                )
            result = Result(
                maps.method,
                dataset,
                scores,
                list(maps.files),
                pairs.full_size,
                functools.partial(_pictures, maps, pairs.source),
                details,
                list(maps.files.values()),
            )
            results.append(result)
    return results


def _recall_or_score(
    methods: list[Maps], pairs: PairSet, metrics: Sequence[str], workers: int, memory: Memory
) -> list[tuple[Scores, dict[str, Any]]]:
    truth = stamp_of_set(pairs)
    sources = [source_of(maps.folder, pairs.source.folder) for maps in methods]
    states = [(truth, stamp(maps.files.values()), maps.inverted) for maps in methods]
    known = {i: kept for i in range(len(methods)) if (kept := memory.recall(sources[i], states[i]))}
    if known:
        log.info(
            "%s: unchanged, and not scored again: %s.",
            pairs.name,
            ", ".join(methods[i].method for i in known),
        )

    groups = collections.defaultdict(list)  # methods with the same images share each mask's work
    for i, maps in enumerate(methods):
        if i not in known:
            groups[tuple(maps.files)].append(i)
    for names, group in groups.items():
        job = _Job(list(names), [methods[i] for i in group], pairs.source, metrics)
        for i, (scores, resized) in zip(group, _score(job, pairs.name, workers), strict=True):
            details = {"source": sources[i], "resized": resized}
            known[i] = scores, details | ({"inverted": True} if methods[i].inverted else {})
            memory.keep(sources[i], states[i], *known[i])
    return [known[i] for i in range(len(methods))]


def _pictures(maps: Maps, source: Source, index: int) -> Pictures:
    name = list(maps.files)[index]
    photo = images.read_photo(source.photos[name]).visible() if name in source.photos else None
    return photo, source.read_mask(name), maps.read(name)


class _Job(NamedTuple):
    names: list[str]
    methods: list[Maps]
    source: Source
    metrics: Sequence[str]


_Outcome = tuple[list[Row], list[bool]] | str  # rows and whether each map was resized, or a problem
_job: _Job  # a worker's copy, handed over once


def _score(job: _Job, title: str, workers: int) -> Iterable[tuple[Scores, int]]:
    """Each method's scores, and how many of its maps were resized."""
    resized, problems = np.zeros(len(job.methods), int), []

    def rows() -> Iterator[list[Row]]:
        for outcome in progress(_run(job, workers), f"Scoring {title}", len(job.names)):
            if isinstance(outcome, str):
                problems.append(outcome)
            else:
                resized[outcome[1]] += 1
                yield outcome[0]
        raise_for_files(problems)

    scores = summarise(rows(), len(job.names), Scorecard(job.metrics))
    return zip(scores, resized.tolist(), strict=True)


def _run(job: _Job, workers: int) -> Iterator[_Outcome]:
    count = len(job.names)
    size = max(min(_CHUNK // len(job.methods), count // (4 * workers)), 1)
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    # Forking is quickest, but safe only on Linux, and only without JAX's threads.
    can_fork = sys.platform == "linux" and "jax" not in sys.modules
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    workers = min(workers, len(chunks), _MOST_WORKERS)
    with ProcessPoolExecutor(workers, context, _start, (job, list(plugins.loaded))) as pool:
        for outcomes in ordered_map(_score_chunk, chunks, pool, ahead=8 * workers):
            yield from outcomes


def _start(job: _Job, plugin_names: list[str]) -> None:
    global _job
    _job = job
    for name in plugin_names:
        plugins.load(name)
    # Once it has freed a block this large, glibc keeps smaller ones, and faults in no fresh pages.
    np.empty(30_000_000, np.uint8)
    cv2.setNumThreads(0)  # the workers already fill the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


def _score_chunk(chunk: slice) -> list[_Outcome]:
    names, methods, source, metrics = _job
    card = Scorecard(metrics)
    return [_score_mask(name, methods, source, card) for name in names[chunk]]


def _score_mask(name: str, methods: list[Maps], source: Source, card: Scorecard) -> _Outcome:
    try:
        mask = source.read_mask(name)
        maps = [method.read(name) for method in methods]
    except UserError as error:
        return str(error)
    return card.score(maps, mask), [saliency.shape != mask.shape for saliency in maps]
