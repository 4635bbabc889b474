"""Running a detector over a set and scoring its maps, for `evaluate` and for validation."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from jaxsod import images
from jaxsod.data.sets import PairSet
from jaxsod.evaluation.results import Pictures, Result
from jaxsod.images import Grey, Photo, Rgb
from jaxsod.inference.detector import Coarse, Detector
from jaxsod.metrics import Row, Scorecard, summarise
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
    losses, refined, size, card = [], [], detector.model.size, Scorecard(metrics)

    def read_pair(name: str) -> tuple[Photo, Grey]:
        photo, mask = pairs.source.read(name)
        if at_input_size:
            return Photo(detector.network_input(photo)), images.resize(mask, size, size)
        return photo, mask

    def read(name: str) -> tuple[tuple[str, Photo, Grey], Rgb]:
        photo, mask = read_pair(name)
        return (name, photo, mask), detector.network_input(photo)

    def score(result: tuple[tuple[str, Photo, Grey], Coarse]) -> tuple[list[Row], float]:
        (name, photo, mask), logits = result
        saliency = images.quantise(detector.mask(photo, logits))
        refined.append(detector.refines(photo))
        if save_map:
            save_map(name, saliency)
        target = images.resize(mask, *logits.shape) / np.float32(255)
        loss = np.log1p(np.exp(-abs(logits))) + logits.clip(min=0) - logits * target
        return card.score([saliency], mask), float(loss.mean())

    def rows() -> Iterator[list[Row]]:
        scored = thread_map(score, detector.stream(thread_map(read, pairs.names)))
        for row, loss in progress(scored, f"Scoring {pairs.name}", len(pairs.names)):
            losses.append(loss)
            yield row

    def pictures(index: int) -> Pictures:
        photo, mask = read_pair(pairs.names[index])
        return photo.visible(), mask, images.quantise(detector.mask(photo, detector.logits(photo)))

    (scores,) = summarise(rows(), len(pairs.names), card)
    details = {
        "step": detector.model.step,
        "loss": float(np.mean(losses)),
        "refined": any(refined),
        "look_alikes": pairs.look_alikes,
    }
    dataset = label(pairs, size if at_input_size else None)
    return Result(
        detector.model.name, dataset, scores, pairs.names, pairs.full_size, pictures, details
    )


def label(pairs: PairSet, size: int | None) -> str:
    return f"{pairs.name} at {size}×{size}" if size else pairs.name
