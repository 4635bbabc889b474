"""Size-invariant MAE (Li et al., 2024), in which each object's box counts alike."""

import cv2
import numpy as np

from jaxsod.metrics.comparison import Comparison, Mask
from jaxsod.metrics.counts import Pixels, Window

_LEAST_AREA = 50  # of an object, unless the mask has none so large


def size_invariant_mae(pair: Comparison) -> float:
    boxes, covered = pair.mask.once(_boxes)
    if not boxes:
        return pair.mae
    errors = cv2.LUT(pair.map, pair.counts.levels)
    errors = np.abs(errors - pair.mask.foreground, out=errors)
    inside = cv2.countNonZero(covered)
    # The rest of the image weighs as its area does against the boxes'.
    rest = errors.sum(where=covered == 0) / inside
    return float(sum(errors[box].mean() for box in boxes) + rest) / (
        len(boxes) + errors.size / inside - 1
    )


def _boxes(mask: Mask) -> tuple[list[Window], Pixels]:
    objects = cv2.connectedComponentsWithStats(mask.foreground, connectivity=4)[2][1:].tolist()
    least = min(_LEAST_AREA, max((area for *_, area in objects), default=0))
    boxes = [
        (slice(top, top + height), slice(left, left + width))
        for left, top, width, height, area in objects
        if area >= least
    ]
    covered = np.zeros_like(mask.foreground)
    for box in boxes:
        covered[box] = 1
    return boxes, covered
