"""Measures of a binarised map, at many thresholds at once."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

BETA_SQUARED = 0.3
EPSILON = float(np.spacing(1))

Values = Float[np.ndarray, " thresholds"]


class Tally:
    """The pixels of each kind at each threshold. `tally["f"]` is one of `MEASURES`."""

    def __init__(self, hits: Values, false_alarms: Values, positives: float, area: float) -> None:
        self.hits, self.false_alarms, self.marked = hits, false_alarms, hits + false_alarms
        self.positives, self.area = positives, area
        self._measured: dict[str, Values] = {}

    def __getitem__(self, name: str) -> Values:
        if name not in self._measured:
            self._measured[name] = MEASURES[name](self)
        return self._measured[name]


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    weighted = BETA_SQUARED * precision + recall
    return (1 + BETA_SQUARED) * precision * recall / np.where(weighted > 0, weighted, 1)


def _e_measure(tally: Tally) -> Values:
    """Fan et al., 2018."""
    hits, false_alarms, positives, area = (
        tally.hits,
        tally.false_alarms,
        tally.positives,
        tally.area,
    )
    if positives in (0, area):
        alignment = tally.marked if positives else area - tally.marked
    else:
        # Each pixel is one of four kinds, and all of a kind are aligned alike.
        kinds = np.array([hits, false_alarms, positives - hits, area - positives - false_alarms])
        ours = np.array([[1.0], [1], [0], [0]]) - tally.marked / area
        truth = np.array([[1.0], [0], [1], [0]]) - positives / area
        agreement = 2 * ours * truth / (ours * ours + truth * truth + EPSILON)
        alignment = (kinds * (agreement + 1) ** 2).sum(axis=0) / 4
    return alignment / max(area - 1, 1)  # the field divides by one less than the area


# A ratio over zero is 0, since its numerator then is too.
MEASURES: dict[str, Callable[[Tally], Values]] = {
    "precision": lambda t: t.hits / np.maximum(t.marked, 1),
    "recall": lambda t: t.hits / max(t.positives, 1),
    "f": lambda t: f_measure(t["precision"], t["recall"]),
    "e": _e_measure,
    "iou": lambda t: t.hits / np.maximum(t.positives + t.false_alarms, 1),
    "dice": lambda t: 2 * t.hits / np.maximum(t.positives + t.marked, 1),
    "specificity": lambda t: (t.area - t.positives - t.false_alarms) / max(t.area - t.positives, 1),
    "balanced_error": lambda t: 1 - (t["recall"] + t["specificity"]) / 2,
    "error": lambda t: (t.false_alarms + t.positives - t.hits) / t.area,
}
