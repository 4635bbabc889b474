"""One count of the pixels, from which every metric but weighted F follows."""

import dataclasses
import itertools

import cv2
import numpy as np
from jaxtyping import Float, UInt8

Pixels = UInt8[np.ndarray, "height width"]
Window = tuple[slice, slice]

_EXACT = 2**24  # OpenCV returns counts as float32, which holds whole numbers up to this
_VALUES = np.arange(256) / 255


@dataclasses.dataclass(frozen=True)
class Counts:
    pixels: Float[np.ndarray, "quadrant=4 is_foreground=2 value=256"]
    levels: Float[np.ndarray, " value=256"]  # what each value stands for, once stretched to [0, 1]
    black: int  # the values that stand for 0 and 1
    white: int


def quadrants(foreground: Pixels) -> list[Window]:
    """The four parts into which S-measure cuts an image, at the foreground's centroid."""
    cuts = []
    for axis in (1, 0):
        profile = cv2.reduce(foreground, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        moment = int(profile @ np.arange(len(profile)))
        cut = round(moment / max(int(profile.sum()), 1)) + 1  # halves round to even
        cuts.append((slice(None, cut), slice(cut, None)))
    return list(itertools.product(cuts[0], cuts[1]))


def bounds(pixels: Pixels, margin: int) -> Window:
    left, top, width, height = cv2.boundingRect(pixels)
    return (
        slice(max(top - margin, 0), top + height + margin),
        slice(max(left - margin, 0), left + width + margin),
    )


def count(saliency: Pixels, foreground: Pixels, parts: list[Window]) -> Counts:
    pixels = np.zeros((4, 2, 256))
    for tally, part in zip(pixels, parts, strict=True):
        values, sides = saliency[part], foreground[part]
        if area := values.size:
            # Most of a good map is 0 on the background, which needs no counting.
            box = bounds(values | sides, 0)
            values, sides = values[box], sides[box]
            tally[0, 0] = area - values.size
        step = max(_EXACT // max(values.shape[1], 1), 1)
        for top in range(0, len(values) if values.size else 0, step):
            planes = [sides[top : top + step], values[top : top + step]]
            tally += cv2.calcHist(planes, [0, 1], None, [2, 256], [0, 2, 0, 256])

    low, high = np.flatnonzero(pixels.any(axis=(0, 1)))[[0, -1]].tolist()
    if low == high:
        return Counts(pixels, _VALUES, 0, 255)
    # In float64 and in this order: any other picks other bins for the curves.
    levels = ((_VALUES - _VALUES[low]) / (_VALUES[high] - _VALUES[low])).clip(0, 1)
    return Counts(pixels, levels, low, high)
