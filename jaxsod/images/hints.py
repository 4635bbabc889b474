"""A hint: an earlier stage's logits, as a fourth 8-bit channel beside a photo's colours."""

from typing import Any

import cv2
import numpy as np
from jaxtyping import Float

from jaxsod.images.pixels import Grey

SURE = 8.0  # the largest logit that a hint holds
_LEVELS = 127.5 / SURE  # for each unit of logit


def levels(logits: Any) -> Any:
    """Unrounded, for NumPy or JAX."""
    return logits.clip(-SURE, SURE) * np.float32(_LEVELS) + np.float32(127.5)


def encode(logits: Float[np.ndarray, "height width"]) -> Grey:
    return cv2.convertScaleAbs(levels(logits))


def decode(hint: Any) -> Any:
    """Takes floats, of NumPy or JAX."""
    return hint / _LEVELS - SURE
