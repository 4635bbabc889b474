"""Metrics of a binarised map: precision, recall, F and E (Fan et al., 2018)."""

import numpy as np
from jaxtyping import Float

BETA_SQUARED = 0.3
EPSILON = float(np.spacing(1))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """0 where the denominator is, since the numerator then is too."""
    return numerator / np.where(denominator > 0, denominator, 1)


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


def binary_metrics(
    hits: Float[np.ndarray, " thresholds"],
    false_alarms: Float[np.ndarray, " thresholds"],
    positives: float,
    area: float,
) -> Float[np.ndarray, "precision_recall_f_e=4 thresholds"]:
    marked = hits + false_alarms
    precision, recall = hits / np.maximum(marked, 1), hits / max(positives, 1)
    if positives in (0, area):
        alignment = marked if positives else area - marked
    else:
        # Each pixel is one of four kinds, and all of a kind are aligned alike.
        kinds = np.array([hits, false_alarms, positives - hits, area - positives - false_alarms])
        ours = np.array([[1.0], [1], [0], [0]]) - marked / area
        truth = np.array([[1.0], [0], [1], [0]]) - positives / area
        agreement = 2 * ours * truth / (ours * ours + truth * truth + EPSILON)
        alignment = (kinds * (agreement + 1) ** 2).sum(axis=0) / 4
    e_measure = alignment / max(area - 1, 1)  # the field divides by one less than the area
    return np.array([precision, recall, f_measure(precision, recall), e_measure])
