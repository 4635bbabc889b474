"""Every metric for one image."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float

from jaxsod.metrics.counts import Counts, Pixels, Window, count, quadrants
from jaxsod.metrics.structure import s_measure
from jaxsod.metrics.thresholds import binary_metrics
from jaxsod.metrics.weighted_f import weighted_f

SCALARS = (
    "mae",
    "s_measure",
    "weighted_f",
    "adaptive_precision",
    "adaptive_recall",
    "adaptive_f",
    "adaptive_e",
    "adaptive_iou",
    "adaptive_mae",
    "accuracy",
)
CURVES = ("precision", "recall", "f", "e")  # each at thresholds 0 to 255
ROW_LENGTH = len(SCALARS) + 256 * len(CURVES)

# SCALARS, then CURVES. Everything that is reported for a set is a function of the mean row.
Row = Float[np.ndarray, " row"]


def score_image(maps: Sequence[Pixels], mask: Pixels) -> list[Row]:
    """A row for each 8-bit map of one 8-bit mask. Maps of another size are resized bilinearly."""
    foreground = (mask > 128).view(np.uint8)
    parts = quadrants(foreground)
    maps = [m if m.shape == mask.shape else cv2.resize(m, mask.shape[::-1]) for m in maps]
    counts = [count(saliency, foreground, parts) for saliency in maps]
    weighted = weighted_f(maps, counts, foreground)
    return [_row(*each, parts) for each in zip(maps, counts, weighted, strict=True)]


def _row(saliency: Pixels, counts: Counts, weighted: float, parts: list[Window]) -> Row:
    levels, sides = counts.levels, counts.pixels.sum(axis=0)
    area, positives = float(saliency.size), float(sides[1].sum())
    on_background, on_foreground = (sides @ levels).tolist()

    threshold = 2 * (on_background + on_foreground) / area
    if 0 < threshold < 1 and abs(levels - threshold).min() < 1e-12:
        threshold = 2 * levels[saliency].mean()  # a tie: round as a plain sum over the pixels does

    # Levels rise with the value, so each threshold marks all values from some first one upwards.
    first = np.append(
        (levels * 255).astype(np.uint8).searchsorted(np.arange(256)),
        levels.searchsorted([min(threshold, 1), 0.5]),
    )
    at_least = np.zeros((2, 257))
    sides[:, ::-1].cumsum(axis=1, out=at_least[:, 255::-1])
    false_alarms, hits = at_least[:, first]
    binary = binary_metrics(hits[:-1], false_alarms[:-1], positives, area)
    adaptive_errors, errors = (false_alarms[-2:] + positives - hits[-2:]).tolist()

    scalars = [
        (on_background + positives - on_foreground) / area,
        s_measure(counts, parts, saliency.shape),
        weighted,
        *binary[:, -1],
        hits[-2] / max(positives + false_alarms[-2], 1),
        adaptive_errors / area,
        1 - errors / area,
    ]
    return np.concatenate([scalars, *binary[:, :256]])
