"""Scoring folders of saliency maps against masks, on all cores."""

import dataclasses
import functools
import logging
import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2

from jaxsod import images, plugins
from jaxsod.data import catalogue, maps
from jaxsod.data.sets import PairSet, Source
from jaxsod.errors import UserError, listing, raise_for_files
from jaxsod.evaluation.results import Pictures, Result, distinct_names, source_of
from jaxsod.metrics import Row, Scorecard, summarise
from jaxsod.parallel import ordered_map, progress

_CHUNK = 32  # masks in one task
_MOST_WORKERS = 61 if sys.platform == "win32" else sys.maxsize

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Maps:
    """One method's maps of one set."""

    method: str
    folder: Path
    files: dict[str, Path]  # by their masks' names
    inverted: bool

    def read(self, name: str) -> images.Grey:
        saliency = images.read_map(self.files[name])
        return ~saliency if self.inverted else saliency


def score_folders(
    folders: Sequence[Path],
    sets: Sequence[PairSet],
    workers: int,
    allow_missing: bool = False,
    salient_in_maps: str | None = None,
    metrics: Sequence[str] = (),
) -> list[Result]:
    """Each method on each set. Whatever can be refused is, before any scoring."""
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise UserError("--maps names one folder twice.")
    Scorecard(metrics)
    for pairs in sets:
        pairs.announce()
    found = [_find(folders, pairs, sets, allow_missing, salient_in_maps) for pairs in sets]
    labels = [catalogue.short_name(pairs.name) for pairs in sets]
    labels = [
        s if labels.count(s) == 1 else pairs.name for s, pairs in zip(labels, sets, strict=True)
    ]
    return [
        result
        for pairs, label, methods in zip(sets, labels, found, strict=True)
        for result in _score(methods, pairs, label, workers, metrics)
    ]


def _find(
    folders: Sequence[Path],
    pairs: PairSet,
    sets: Sequence[PairSet],
    allow_missing: bool,
    salient: str | None,
) -> list[Maps]:
    def is_for(folder: Path, candidates: Sequence[PairSet]) -> bool:
        return any(maps.is_named_after(folder.resolve().name, other) for other in candidates)

    # As in --maps DSS/ECSSD DSS/SOD, where each folder is for one set and DSS is the method.
    folders = [f for f in folders if is_for(f, [pairs]) or not is_for(f, sets)]
    if not folders:
        raise UserError(f"None of --maps is for {pairs.name}.")
    homes = [f.resolve().parent if is_for(f, [pairs]) else f for f in folders]
    methods = []
    for method, home in zip(distinct_names(homes), folders, strict=True):
        folder = maps.folder_for(home, pairs)
        files, extra = maps.find_maps(folder, pairs)
        missing = [name for name in pairs.names if name not in files]
        if missing and not (allow_missing and files):
            advice = "Pass --allow-missing to score the rest." if files else "Do the names match?"
            raise UserError(
                f"{folder} has no map for {len(missing):,} of {len(pairs.names):,} masks:"
                f"{listing(missing)}\n{advice}"
            )
        if missing:
            log.warning("Partial result. %s has no map for:%s", folder, listing(missing, most=10))
        if extra:
            log.warning(
                "%s has %d maps with no mask in %s:%s",
                *(folder, len(extra), pairs.name, listing(extra, most=5)),
            )
        if not salient:
            maps.check_not_inverted(list(files.values()))
        methods.append(Maps(method, folder, files, inverted=salient == "black"))
    return methods


def _score(
    methods: list[Maps], pairs: PairSet, dataset: str, workers: int, metrics: Sequence[str]
) -> Iterator[Result]:
    names = [name for name in pairs.names if any(name in method.files for method in methods)]
    resized, problems = [0] * len(methods), []

    def rows() -> Iterator[list[Row | None]]:
        outcomes = _run((names, methods, pairs.source, metrics), workers)
        for outcome in progress(outcomes, f"Scoring {dataset}", len(names)):
            if isinstance(outcome, str):
                problems.append(outcome)
                continue
            for i in outcome[1]:
                resized[i] += 1
            yield outcome[0]
        raise_for_files(problems)

    def pictures(method: Maps, index: int) -> Pictures:
        name = list(method.files)[index]
        photo = pairs.source.photos.get(name)
        pixels = images.read_photo(photo).visible() if photo else None
        return pixels, pairs.source.read_mask(name), method.read(name)

    all_scores = summarise(rows(), len(names), Scorecard(metrics))
    for method, scores, count in zip(methods, all_scores, resized, strict=True):
        if count:
            log.info("%s: %s maps were resized to their masks' size.", method.method, f"{count:,}")
        details = {"source": source_of(method.folder, pairs.source.folder), "resized": count}
        show = functools.partial(pictures, method)
        yield Result(
            method.method, dataset, scores, list(method.files), pairs.full_size, show, details
        )


_Job = tuple[list[str], list[Maps], Source, Sequence[str]]
_Outcome = tuple[list[Row | None], list[int]] | str  # rows and the methods resized, or a problem
_job: _Job  # a worker's copy, handed over once


def _run(job: _Job, workers: int) -> Iterator[_Outcome]:
    count = len(job[0])
    size = min(_CHUNK, max(count // (4 * workers), 1))
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    # Forking is quickest, but not safe in a program that has JAX's threads running.
    context = multiprocessing.get_context("spawn" if "jax" in sys.modules else None)
    workers = min(workers, len(chunks), _MOST_WORKERS)
    with ProcessPoolExecutor(workers, context, _start, (job, list(plugins.loaded))) as pool:
        for outcomes in ordered_map(_score_chunk, chunks, pool, ahead=8 * workers):
            yield from outcomes


def _start(job: _Job, plugin_names: list[str]) -> None:
    global _job
    _job = job
    for name in plugin_names:
        plugins.load(name)
    cv2.setNumThreads(0)  # the workers already fill the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


def _score_chunk(chunk: slice) -> list[_Outcome]:
    names, methods, source, metrics = _job
    card = Scorecard(metrics)
    return [_score_mask(name, methods, source, card) for name in names[chunk]]


def _score_mask(name: str, methods: list[Maps], source: Source, card: Scorecard) -> _Outcome:
    try:
        mask = source.read_mask(name)
        read = {i: method.read(name) for i, method in enumerate(methods) if name in method.files}
    except UserError as error:
        return str(error)
    rows = dict(zip(read, card.score(list(read.values()), mask), strict=True))
    resized = [i for i, saliency in read.items() if saliency.shape != mask.shape]
    return [rows.get(i) for i in range(len(methods))], resized
