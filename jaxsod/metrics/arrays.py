"""Scoring arrays in memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jaxsod.errors import UserError
from jaxsod.images import quantise
from jaxsod.metrics.counts import Pixels
from jaxsod.metrics.image import Row, score_image
from jaxsod.metrics.summary import Scores, summarise
from jaxsod.parallel import thread_map


def score(maps: Sequence[ArrayLike], masks: Sequence[ArrayLike]) -> Scores:
    """Scores saliency maps against their masks, exactly as if both were saved as 8-bit files.

    Each is [height, width]: integers from 0 to 255, floats from 0 to 1, or booleans. A mask of
    zeros and ones is read as binary.
    """
    if len(maps) != len(masks) or not len(masks):
        raise UserError(f"Give one map for each mask, not {len(maps)} for {len(masks)}.")

    def score_one(i: int) -> list[Row]:
        mask = _eight_bit(masks[i], f"masks[{i}]")
        is_binary = mask.max() == 1 and np.asarray(masks[i]).dtype.kind != "f"
        mask = mask * np.uint8(255) if is_binary else mask
        return score_image([_eight_bit(maps[i], f"maps[{i}]")], mask)

    return summarise(thread_map(score_one, range(len(masks))), len(masks))[0]


def _eight_bit(values: ArrayLike, name: str) -> Pixels:
    array = np.asarray(values)
    if array.ndim == 3 and 1 in array.shape[::2]:  # one channel, first or last
        array = array[0] if len(array) == 1 else array[..., 0]
    if array.ndim != 2 or not array.size:
        raise UserError(
            f"{name} must be [height, width], not {list(array.shape)}. "
            "To score one image, pass [map] and [mask]."
        )
    peak = 255 if array.dtype.kind in "iu" else 1
    if array.dtype != np.uint8 and not (array.min() >= 0 and array.max() <= peak):
        raise UserError(
            f"{name} is {array.dtype}, so its values must run from 0 to {peak}, "
            f"not from {array.min()} to {array.max()}. Logits need a sigmoid."
        )
    return np.ascontiguousarray(
        quantise(array.astype(np.float32)) if peak == 1 else array, np.uint8
    )
