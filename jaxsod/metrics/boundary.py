"""Metrics of the band around an object's edge."""

import math

import cv2
import numpy as np
from jaxtyping import Int

from jaxsod.metrics.comparison import Comparison, Mask
from jaxsod.metrics.counts import Pixels

_RADII = 5


def boundary_iou(pair: Comparison, width: float = 0.02) -> float:
    """Cheng et al., 2021. `width` is the inner bands' share of the image's diagonal."""
    depth = max(round(width * math.hypot(*pair.map.shape)), 1)
    ours, truth = _inner_band(pair.binary(), depth), pair.mask.once(_true_band, depth)
    return cv2.countNonZero(ours & truth) / max(cv2.countNonZero(ours | truth), 1)


def mean_boundary_accuracy(pair: Comparison) -> float:
    """Cheng et al., 2020. A mask with no edge is judged over the whole image."""
    is_right = ((pair.map > 128) == pair.mask.foreground).ravel()
    bands = pair.mask.once(_edge_bands)
    return float(np.mean([(is_right[band] if len(band) else is_right).mean() for band in bands]))


def _inner_band(pixels: Pixels, depth: int) -> Pixels:
    square = np.ones((2 * depth + 1,) * 2, np.uint8)
    return pixels - cv2.erode(pixels, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def _true_band(mask: Mask, depth: int) -> Pixels:
    return _inner_band(mask.foreground, depth)


def _edge_bands(mask: Mask) -> list[Int[np.ndarray, " pixels"]]:
    step = (sum(mask.foreground.shape) / 300 - 1) / _RADII
    radii = [1 + max(int(i * step), 0) for i in range(_RADII)]
    bands = {}
    for radius in set(radii):
        ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        bands[radius] = np.flatnonzero(
            cv2.morphologyEx(mask.foreground, cv2.MORPH_GRADIENT, ellipse)
        )
    return [bands[radius] for radius in radii]
