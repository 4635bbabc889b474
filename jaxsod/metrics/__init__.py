"""The field's saliency metrics, in NumPy and OpenCV. Nothing here imports JAX."""

from jaxsod.metrics.image import Row, score_image
from jaxsod.metrics.summary import METRICS, Scores, summarise

__all__ = ["METRICS", "Row", "Scores", "score_image", "summarise"]
