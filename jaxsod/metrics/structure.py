"""S-measure (Fan et al., 2017)."""

import math

import numpy as np

from jaxsod.metrics.comparison import Comparison
from jaxsod.metrics.counts import Window
from jaxsod.metrics.thresholds import EPSILON


def s_measure(pair: Comparison) -> float:
    counts, parts, shape = pair.counts, pair.mask.parts, pair.map.shape
    sides = counts.pixels.sum(axis=0)
    negatives, positives = sides.sum(axis=1).tolist()
    area = negatives + positives
    if not negatives or not positives:
        mean = float(sides.sum(axis=0) @ counts.levels) / area
        return mean if positives else 1 - mean

    objects = positives * _object_score(sides[1], counts.levels, positives)
    objects += negatives * _object_score(sides[0], 1 - counts.levels, negatives)
    regions = sum(
        _region_score(pixels, counts.levels, part, shape)
        for pixels, part in zip(counts.pixels, parts, strict=True)
    )
    return max(0.0, (objects + regions) / (2 * area))


def _object_score(pixels: np.ndarray, levels: np.ndarray, area: float) -> float:
    mean = float(pixels @ levels) / area
    deviation = math.sqrt(pixels @ (levels - mean) ** 2 / max(area - 1, 1))
    return 2 * mean / (mean**2 + 1 + deviation + EPSILON)


def _region_score(
    pixels: np.ndarray, levels: np.ndarray, part: Window, shape: tuple[int, ...]
) -> float:
    """A quadrant's structural similarity times its area. An empty one so counts for nothing."""
    both = pixels[0] + pixels[1]
    area, positives = float(both.sum()), float(pixels[1].sum())
    if not area:
        return 0.0
    x, y = float(both @ levels) / area, positives / area
    if np.count_nonzero(both) == 1:
        level = levels[both.argmax()]
        if y not in (0, 1):
            return 0.0
        # Flat against flat scores 1. But PySODMetrics scores 0 whenever rounding leaves its mean a
        # hair off the level, and published numbers include that, so take the mean as it does.
        return area * bool(level in (0, 1) or np.full(shape, level)[part].mean() == level)

    centred = levels - x
    variances = (float(both @ centred**2) + positives * (1 - y)) / (area - 1)
    covariance = float(((1 - y) * pixels[1] - y * pixels[0]) @ centred) / (area - 1)
    return area * 4 * x * y * covariance / ((x * x + y * y) * variances + EPSILON)
