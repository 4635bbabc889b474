"""Running a detector over a set and scoring its maps, for `evaluate` and for validation."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from jaxsod import images
from jaxsod.data.sets import PairSet
from jaxsod.evaluation.results import Pictures, Result
from jaxsod.images import Grey, Photo, Rgb
from jaxsod.inference.detector import Coarse, Detector
from jaxsod.metrics import Row, Scorecard, Scores, summarise
from jaxsod.parallel import progress, thread_map


def evaluate(
    detector: Detector,
    pairs: PairSet,
    save_map: Callable[[str, Grey], object] | None = None,
    at_input_size: bool = False,
    metrics: Iterable[str] = (),
) -> Result:
    """Scores the map that `predict` would write. `details["loss"]` is the final map's BCE.

    `at_input_size` first resizes each photo and mask to the square that the network sees.
    """
    losses, card = [], Scorecard(metrics)

    def read(name: str) -> tuple[tuple[str, Photo, Grey], Rgb]:
        photo, mask = _read(detector, pairs, name, at_input_size)
        return (name, photo, mask), detector.network_input(photo)

    def score(result: tuple[tuple[str, Photo, Grey], Coarse]) -> tuple[list[Row], float]:
        (name, photo, mask), logits = result
        saliency = images.quantise(detector.mask(photo, logits))
        if save_map:
            save_map(name, saliency)
        if detector.refine:
            levels = images.resize(saliency, *logits.shape) + np.float32(0.5)
            logits = np.log(levels / (256 - levels))
        target = images.resize(mask, *logits.shape) / np.float32(255)
        loss = np.log1p(np.exp(-abs(logits))) + logits.clip(min=0) - logits * target
        return card.score([saliency], mask), float(loss.mean())

    def rows() -> Iterator[list[Row]]:
        scored = thread_map(score, detector.stream(thread_map(read, pairs.names)))
        for row, loss in progress(scored, f"Scoring {pairs.name}", len(pairs.names)):
            losses.append(loss)
            yield row

    (scores,) = summarise(rows(), len(pairs.names), card)
    details = {
        "step": detector.model.step,
        "loss": float(np.mean(losses)),
        "refined": detector.refine,
        "look_alikes": pairs.look_alikes,
    }
    return result_of(detector, pairs, scores, details, at_input_size)


def result_of(
    detector: Detector, pairs: PairSet, scores: Scores, details: dict[str, Any], at_input_size: bool
) -> Result:
    def pictures(index: int) -> Pictures:
        photo, mask = _read(detector, pairs, pairs.names[index], at_input_size)
        return photo.visible(), mask, images.quantise(detector.mask(photo, detector.logits(photo)))

    model = detector.model
    dataset = label(pairs, model.size if at_input_size else None)
    return Result(model.name, dataset, scores, pairs.names, pairs.full_size, pictures, details)


def label(pairs: PairSet, size: int | None) -> str:
    return f"{pairs.name} at {size}×{size}" if size else pairs.name


def _read(detector: Detector, pairs: PairSet, name: str, at_input_size: bool) -> tuple[Photo, Grey]:
    photo, mask = pairs.source.read(name)
    if at_input_size:
        pixels = detector.network_input(photo)
        return Photo(pixels), images.resize(mask, *pixels.shape[:2])
    return photo, mask
