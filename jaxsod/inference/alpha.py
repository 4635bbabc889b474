"""From logits to alpha."""

import math
from typing import Any

import cv2
import numpy as np

from jaxsod.images.hints import SURE
from jaxsod.inference.windows import Plane

SETTLED = 4.0  # a logit beyond which a pixel is wholly object or background
LIKELY = -1.0  # a logit below which a rough map has not seen the object


def sigmoid(logits: Any, xp: Any = np) -> Any:
    """`xp` is NumPy or JAX's."""
    return 0.5 + 0.5 * xp.tanh(0.5 * logits)


def logit(probabilities: Any, xp: Any = np) -> Any:
    """The inverse of `sigmoid`, as far as a hint reaches."""
    held = probabilities.clip(math.exp(-SURE), 1 - math.exp(-SURE))
    return xp.log(held / (1 - held))


def settled_alpha(logits: Any, xp: Any = np) -> Any:
    """Exactly 0 and 1 where the logits are settled."""
    return (0.5 + 0.5 / math.tanh(SETTLED / 2) * xp.tanh(0.5 * logits)).clip(0, 1)


def clean_alpha(logits: Plane, rough: Plane) -> Plane:
    """With no haze apart from an object, and no island where `rough` suspected nothing.

    A refiner sees only tiles, in which any line may pass for a wire. `rough` saw the whole object.
    """
    alpha, suspected = settled_alpha(logits), cv2.resize(rough, logits.shape[::-1]) > LIKELY
    count, patches = cv2.connectedComponents((alpha > 0).view(np.uint8))
    has_core = np.zeros(count, bool)
    has_core[patches[suspected & (alpha >= min(0.5, alpha.max()))]] = True
    alpha *= has_core[patches]
    return alpha
