"""Weighted F-measure (Margolin et al., 2014)."""

import itertools

import cv2
import numpy as np

from jaxsod.metrics.comparison import Mask
from jaxsod.metrics.counts import Pixels, bounds
from jaxsod.metrics.thresholds import EPSILON

_REACH = 3  # of the 7×7 Gaussian
_GAUSSIAN = cv2.getGaussianKernel(2 * _REACH + 1, 5)
_SQUARE = np.ones((2 * _REACH + 1,) * 2, np.uint8)
_FAR = 140  # pixels, beyond which a false alarm's weight is 2 to within 1e-8
_MARGIN = 4  # a pixel within the Gaussian's reach has its nearest foreground this close


def _offsets_by_squared_distance() -> np.ndarray:
    """[candidate, squared distance, (row, column)], ordered as SciPy breaks ties: column, row."""
    offsets = list(itertools.product(range(-_MARGIN, _MARGIN + 1), repeat=2))
    table = np.zeros((8, 2 * _REACH**2 + 1, 2), np.intp)
    for squared in range(table.shape[1]):
        ring = [(row, column) for column, row in offsets if row**2 + column**2 == squared]
        table[: len(ring), squared] = np.reshape(ring, (-1, 2))
    return table


_OFFSETS = _offsets_by_squared_distance()


def weighted_f(mask: Mask) -> list[float]:
    """The score of each map against one mask, whose geometry they share."""
    maps, counts, foreground = mask.maps, mask.counts, mask.foreground
    positives = cv2.countNonZero(foreground)
    if not positives:
        return [0.0] * len(maps)

    cv2.ipp.setUseIPP(False)  # for this thread: Intel's distance transform is the slower one

    # Distances matter only near the object, and only as far as some map marks anything.
    near = bounds(foreground, _FAR)
    marked = foreground[near]
    for saliency, counted in zip(maps, counts, strict=True):
        marked = marked | (saliency[near] > counted.black).view(np.uint8)
    active = bounds(marked, _REACH)
    inside = foreground[near][active]
    distance = cv2.distanceTransform(inside ^ 1, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    closeness = np.exp2(distance * np.float32(-1 / 5))
    closeness -= inside  # 1 at distance 0

    box = bounds(inside, _REACH)
    band, nearest = _nearest_foreground(inside[box], distance[box])

    scores, is_object = [], inside[box].astype(np.float32)
    for saliency, counted in zip(maps, counts, strict=True):
        # A level is a value's distance from black over the span, so sums can be taken of values.
        values, span = saliency[near][active], counted.white - counted.black
        values = (values - counted.black if counted.black else values).astype(np.float32)
        spared = _total(values, closeness) / span
        false_alarms = 2 * float(counted.pixels[:, 0].sum(axis=0) @ counted.levels) - spared

        error = span - values[box]
        error.ravel()[band] = error.ravel()[nearest]
        blurred = cv2.sepFilter2D(error, -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_CONSTANT)
        recall = 1 - _total(np.minimum(error, blurred, out=error), is_object) / span / positives
        precision = recall * positives / (recall * positives + false_alarms + EPSILON)
        scores.append(2 * recall * precision / (recall + precision + EPSILON))
    return scores


def _total(values: np.ndarray, weights: np.ndarray) -> float:
    """Row by row, since float32 cannot hold the sum of a whole image."""
    return float(np.vecdot(values, weights).sum(dtype=np.float64))


def _nearest_foreground(foreground: Pixels, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat positions of the background pixels that the blur reads, and of the nearest foreground.

    The distance is known, so only the few offsets of that length need a look.
    """
    width = foreground.shape[1]
    band = np.flatnonzero(cv2.dilate(foreground, _SQUARE) > foreground)
    rows = band // width
    squared = (distance[rows, band - rows * width] ** 2 + 0.5).astype(np.intp)

    padded = cv2.copyMakeBorder(foreground, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT)
    origins = band + 2 * _MARGIN * rows + _MARGIN * (padded.shape[1] + 1)
    candidates = (_OFFSETS @ (padded.shape[1], 1)).take(squared, axis=1) + origins
    rank = np.arange(8, 0, -1, dtype=np.uint8)[:, None]
    first = 8 - (padded.ravel().take(candidates) * rank).max(axis=0)
    return band, band + (_OFFSETS @ (width, 1))[first, squared]
