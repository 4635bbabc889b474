"""Scoring folders of saliency maps against masks, on all cores. Nothing here imports JAX."""

import dataclasses
import itertools
import logging
import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2

from jaxsod import images
from jaxsod.data import pairs
from jaxsod.data.sets import is_built_in, open_set
from jaxsod.errors import UserError, listing, raise_for_files
from jaxsod.masks import MaskReader
from jaxsod.metrics import Row, score_image, summarise
from jaxsod.parallel import ordered_map, progress
from jaxsod.reports.results import Pictures, Result

_CHUNK = 32  # masks in one task

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Truth:
    """The masks to score against, by name, and those of their photos that are known."""

    dataset: str
    masks: dict[str, Path]
    photos: dict[str, Path]
    reader: MaskReader
    full_size: int


def open_truth(name: str, data_dir: Path | None) -> Truth:
    """A benchmark, a folder of masks, or a folder of pairs."""
    if is_built_in(name) and not Path(name).is_dir():
        found = open_set(name, data_dir, download=True)
        masks = {pair.name: pair.mask for pair in found.pairs}
        photos = {pair.name: pair.photo for pair in found.pairs}
        return Truth(name, masks, photos, found.source.masks, found.full_size)

    files = _images_in(Path(name), "masks")
    photo_files, mask_files = pairs.split_by_role(files)
    paired = pairs.pair_files(photo_files, mask_files).pairs if mask_files else []
    if 2 * len(paired) <= len(photo_files):
        paired = []  # a folder of masks alone, perhaps with a stray JPEG or two
    if paired and photo_files.keys() != files.keys():
        files = mask_files
    masks = {key: pairs.lossless(paths) for key, paths in files.items()}
    photo_of = {pair.mask: pair.photo for pair in paired}
    photos = {key: photo_of[mask] for key, mask in masks.items() if mask in photo_of}
    dataset = Path(name).resolve()
    label = dataset.parent.name if pairs.is_only_a_role(dataset.name) else dataset.name
    return Truth(label, masks, photos, MaskReader(list(masks.values()), photo_of), len(masks))


def score_folders(
    folders: Sequence[Path], truth: Truth, allow_missing: bool, workers: int
) -> list[Result]:
    maps = [_find_maps(folder, truth, allow_missing) for folder in folders]
    names = [name for name in truth.masks if any(name in found for found in maps)]
    tasks = [(truth.masks[n], [found.get(n) for found in maps]) for n in names]
    resized, problems = [0] * len(folders), []

    def rows() -> Iterator[list[Row | None]]:
        for outcome in progress(_run(tasks, truth.reader, workers), "Scoring", len(tasks)):
            if isinstance(outcome, str):
                problems.append(outcome)
                continue
            for i in outcome[1]:
                resized[i] += 1
            yield outcome[0]
        raise_for_files(problems)

    results, all_scores = [], summarise(rows(), len(tasks))
    for method, found, scores, count in zip(
        _method_names(folders), maps, all_scores, resized, strict=True
    ):
        scored = [name for name in names if name in found]

        def pictures(
            i: int, scored: list[str] = scored, found: dict[str, Path] = found
        ) -> Pictures:
            photo = truth.photos.get(scored[i])
            mask = truth.reader.read(truth.masks[scored[i]])
            pixels = images.read_photo(photo).visible() if photo else None
            return pixels, mask, images.read_map(found[scored[i]])

        if count:
            log.info("%s: %s maps were resized to their masks' size.", method, f"{count:,}")
        details = {"resized": count}
        results.append(
            Result(method, truth.dataset, scores, scored, truth.full_size, pictures, details)
        )
    return results


def _images_in(folder: Path, what: str) -> pairs.Files:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder of {what}.")
    if files := pairs.list_images(folder):
        return files
    raise UserError(f"{folder} holds no {what}: it has no image files.")


def _find_maps(folder: Path, truth: Truth, allow_missing: bool) -> dict[str, Path]:
    files = _images_in(folder, "maps")
    matches = pairs.match_names(truth.masks, files)
    missing = [name for name in truth.masks if name not in matches]
    if missing and not (allow_missing and matches):
        advice = "Pass --allow-missing to score the rest." if matches else "Do the names match?"
        raise UserError(
            f"{folder} has no map for {len(missing):,} of {len(truth.masks):,} masks:"
            f"{listing(missing)}\n{advice}"
        )
    if missing:
        log.warning("Partial result. %s has no map for:%s", folder, listing(missing, most=10))
    if extra := sorted(files.keys() - matches.values()):
        log.warning("%s has %d maps with no mask:%s", folder, len(extra), listing(extra, most=5))
    return {name: pairs.lossless(files[match]) for name, match in matches.items()}


def _method_names(folders: Sequence[Path]) -> list[str]:
    """Each folder's name, or as much of its path as tells it from the others."""
    paths = [folder.resolve().parts for folder in folders]
    if len(set(paths)) < len(paths):
        raise UserError("--maps names one folder twice.")
    while len(paths) > 1 and len({path[-1] for path in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [path[:-1] for path in paths]  # as in Amulet/ECSSD and DSS/ECSSD
    depth = next(n for n in itertools.count(1) if len({p[-n:] for p in paths}) == len(paths))
    return ["/".join(path[-depth:]) for path in paths]


_Task = tuple[Path, list[Path | None]]  # a mask, and each method's map
_Outcome = tuple[list[Row | None], list[int]] | str  # rows and the methods resized, or a problem
_job: tuple[Sequence[_Task], MaskReader]  # a worker's copy, handed over once


def _run(tasks: Sequence[_Task], reader: MaskReader, workers: int) -> Iterator[_Outcome]:
    size = min(_CHUNK, max(len(tasks) // (4 * workers), 1))
    chunks = [slice(start, start + size) for start in range(0, len(tasks), size)]
    # Forking is quickest, but not safe in a program that has JAX's threads running.
    context = multiprocessing.get_context("spawn" if "jax" in sys.modules else None)
    with ProcessPoolExecutor(min(workers, len(chunks)), context, _start, (tasks, reader)) as pool:
        for outcomes in ordered_map(_score_chunk, chunks, pool, ahead=8 * workers):
            yield from outcomes


def _start(tasks: Sequence[_Task], reader: MaskReader) -> None:
    global _job
    _job = tasks, reader
    cv2.setNumThreads(0)  # the workers already fill the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


def _score_chunk(chunk: slice) -> list[_Outcome]:
    tasks, reader = _job
    return [_score_task(*task, reader) for task in tasks[chunk]]


def _score_task(mask_file: Path, map_files: list[Path | None], reader: MaskReader) -> _Outcome:
    try:
        mask = reader.read(mask_file)
        maps = {i: images.read_map(path) for i, path in enumerate(map_files) if path}
    except UserError as error:
        return str(error)
    rows = dict(zip(maps, score_image(list(maps.values()), mask), strict=True))
    resized = [i for i, saliency in maps.items() if saliency.shape != mask.shape]
    return [rows.get(i) for i in range(len(map_files))], resized
