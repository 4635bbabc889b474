"""Running the refiner on tiles near edges, at growing sizes up to the photo's own."""

import itertools
import math

import cv2
import numpy as np
from jaxtyping import Float32

from jaxsod import images
from jaxsod.images import Rgb, hints
from jaxsod.inference.alpha import SETTLED, logit, sigmoid
from jaxsod.inference.stage import Stage
from jaxsod.inference.windows import Plane
from jaxsod.runtime import device

# A network that sees whole objects is less sure than the refiner's training hints are.
BOLDNESS = 2.5
# Each later size is told the last one's map at one part in this many, or it would only harden it.
COARSENING = 8

_SMALLEST, _FIRST = 384, 400  # long sides: the least that is worked at, and a large photo's first
_GROWTH = 2.5  # the most from one size to the next


def refine(photo: Rgb, logits: Plane, refiner: Stage) -> Plane:
    """Logits at the photo's size, or larger for a small photo, from rough ones that span it."""
    logits = BOLDNESS * logits
    for level, scale in enumerate(scales(max(photo.shape[:2]))):
        height, width = (max(round(scale * side), 1) for side in photo.shape[:2])
        pixels = photo if scale == 1 else images.resize(photo, height, width)
        if level:
            cells = -(-height // COARSENING), -(-width // COARSENING)
            logits = logit(images.resize(sigmoid(logits), *cells))
        logits = cv2.resize(logits.clip(-hints.SURE, hints.SURE), (width, height))
        _redraw_edges(pixels, logits, refiner)
    return logits


def scales(side: int) -> list[float]:
    """Of a photo with this long side, at each of which the refiner runs in turn."""
    if side < _FIRST * math.sqrt(2):
        return [min(max(_SMALLEST / side, 1), 2)]
    count = math.ceil(math.log(side / _FIRST, _GROWTH))
    return [(_FIRST / side) ** (left / count) for left in range(count, -1, -1)]


def _redraw_edges(photo: Rgb, logits: Plane, refiner: Stage) -> None:
    """In place. Tiles overlap and fade into each other, so that none shows a seam."""
    tile, hint = refiner.size, hints.encode(logits)
    low, high = hints.encode(np.array([-SETTLED, SETTLED], np.float32))
    rows, columns = (_spans(side, tile) for side in logits.shape)
    unsettled = [
        ((down, across), (fade_down, fade_across))
        for (down, fade_down), (across, fade_across) in itertools.product(rows, columns)
        if hint[down, across].max() > low and hint[down, across].min() < high
    ]
    batch = np.zeros((device.tile_batch_size(), tile, tile, 4), np.uint8)  # one shape, always
    for group in itertools.batched(unsettled, len(batch), strict=False):
        for slot, (window, _) in zip(batch, group, strict=False):
            view = cv2.cvtColor(photo[window], cv2.COLOR_RGB2RGBA)
            view[..., 3] = hint[window]
            below, beside = tile - view.shape[0], tile - view.shape[1]
            slot[:] = cv2.copyMakeBorder(view, 0, below, 0, beside, cv2.BORDER_REFLECT)
        for drawn, (window, (down, across)) in zip(refiner(batch), group, strict=False):
            drawn = drawn[: len(down), : len(across)].clip(-hints.SURE, hints.SURE)
            before = hints.decode(hint[window].astype(np.float32))
            logits[window] += down[:, None] * across * (drawn - before)


def _spans(side: int, tile: int) -> list[tuple[slice, Float32[np.ndarray, " tile"]]]:
    """Tiles along one side, each with its weights. At every pixel, the weights add up to 1."""
    count = max(math.ceil((side - tile) / (tile - tile // 5)), 0) + 1
    starts = np.linspace(0, max(side - tile, 0), count).round().astype(int).tolist()
    length = min(tile, side)
    bump = np.minimum(np.arange(length, 0, -1), np.arange(1, length + 1)).astype(np.float32) ** 2
    total = np.zeros(side, np.float32)
    for start in starts:
        total[start : start + length] += bump
    spans = [slice(start, start + length) for start in starts]
    return [(span, bump / total[span]) for span in spans]
