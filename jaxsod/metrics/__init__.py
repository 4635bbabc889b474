"""The field's saliency metrics, in NumPy and OpenCV. Nothing here imports JAX."""

from jaxsod.metrics.image import Row, Scorecard
from jaxsod.metrics.summary import Scores, summarise
from jaxsod.metrics.table import METRICS

__all__ = ["METRICS", "Row", "Scorecard", "Scores", "summarise"]
