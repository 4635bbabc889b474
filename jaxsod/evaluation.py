"""Running a detector over a set and scoring its maps, for `evaluate` and for validation."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxsod import images
from jaxsod.data.locate import SetNotFoundError
from jaxsod.data.pairs import Pair
from jaxsod.data.sets import PairSet, open_set, unreadable
from jaxsod.errors import UserError, raise_for_files
from jaxsod.images import Grey, Photo, Rgb
from jaxsod.inference.detector import Coarse, Detector
from jaxsod.metrics import Row, score_image, summarise
from jaxsod.parallel import progress, thread_map
from jaxsod.reports.results import Pictures, Result

log = logging.getLogger(__name__)


def find_test_sets(names: Sequence[str], data_dir: Path | None) -> list[PairSet]:
    """Those of `names` that are on disk. It names the others, and downloads nothing."""
    found, absent = [], []
    for name in names:
        try:
            found.append(open_set(name, data_dir))
        except SetNotFoundError:
            absent.append(name)
    if absent:
        log.warning(
            "Test sets not found%s: %s.", f" in {data_dir}" * bool(data_dir), ", ".join(absent)
        )
    return found


def unseen(pairs: PairSet, trained_on: frozenset[str]) -> PairSet:
    """`pairs` without the photos that a model trained on, under whatever name."""
    kept = pairs.keeping(digest not in trained_on for digest in pairs.digests())
    if not kept.pairs:
        raise UserError(
            f"The model trained on every image of {pairs.name}. "
            "Pass --include-trained to score them all the same."
        )
    if dropped := len(pairs.pairs) - len(kept.pairs):
        log.info("%s: left out %s images that the model trained on.", pairs.name, f"{dropped:,}")
    return kept


def evaluate(
    detector: Detector, pairs: PairSet, maps_folder: Path | None = None, at_input_size: bool = False
) -> Result:
    """Scores the map that `predict` would write. `details["loss"]` is the final map's BCE.

    `at_input_size` first resizes each photo and mask to the square that the network sees.
    """
    losses, size = [], detector.model.size

    def read_pair(pair: Pair) -> tuple[Photo, Grey]:
        photo, mask = pairs.source.read(pair)
        if at_input_size:
            return Photo(detector.network_input(photo)), images.resize(mask, size, size)
        return photo, mask

    def read(pair: Pair) -> tuple[tuple[Pair, Photo, Grey], Rgb]:
        photo, mask = read_pair(pair)
        return (pair, photo, mask), detector.network_input(photo)

    def score(result: tuple[tuple[Pair, Photo, Grey], Coarse]) -> tuple[list[Row], float]:
        (pair, photo, mask), logits = result
        saliency = images.quantise(detector.mask(photo, logits))
        if maps_folder:
            images.write_png(maps_folder / f"{pair.name}.png", saliency)
        target = images.resize(mask, *logits.shape) / np.float32(255)
        loss = np.log1p(np.exp(-abs(logits))) + logits.clip(min=0) - logits * target
        return score_image([saliency], mask), float(loss.mean())

    def rows() -> Iterator[list[Row]]:
        scored = thread_map(score, detector.stream(thread_map(read, pairs.pairs)))
        for row, loss in progress(scored, f"Scoring {pairs.name}", len(pairs.pairs)):
            losses.append(loss)
            yield row

    def pictures(index: int) -> Pictures:
        photo, mask = read_pair(pairs.pairs[index])
        return photo.visible(), mask, images.quantise(detector.mask(photo, detector.logits(photo)))

    (scores,) = summarise(rows(), len(pairs.pairs))
    names = [pair.name for pair in pairs.pairs]
    details = {"step": detector.model.step, "loss": float(np.mean(losses))}
    dataset = f"{pairs.name} at {size}×{size}" if at_input_size else pairs.name
    return Result(detector.model.name, dataset, scores, names, pairs.full_size, pictures, details)


def check_files(pairs: PairSet) -> None:
    """Lists a user's bad files at once, rather than one at a time in the middle of a long run."""
    if not pairs.source.benchmark:
        raise_for_files(unreadable(pairs.source, pairs.pairs))
