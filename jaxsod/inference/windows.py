"""The part of a photo that holds its object, and a map resampled to that part."""

import cv2
import numpy as np
from jaxtyping import Bool, Float32

Plane = Float32[np.ndarray, "height width"]
Window = tuple[slice, slice]  # rows and columns of a photo


def around(
    found: Bool[np.ndarray, "rows columns"], shape: tuple[int, ...], margin: float
) -> Window:
    """`found` spans a photo of `shape`. `margin` is a share of its box's side."""
    left, top, width, height = cv2.boundingRect(found.view(np.uint8))
    rows, columns = (
        _widened(start * side / cells, length * side / cells, side, margin)
        for start, length, side, cells in zip(
            (top, left), (height, width), shape, found.shape, strict=False
        )
    )
    return rows, columns


def _widened(start: float, length: float, side: int, margin: float) -> slice:
    room = margin * max(length, side / 5)  # a speck or a pole still needs its surroundings
    return slice(max(int(start - room), 0), min(int(start + length + room) + 1, side))


def shape_of(window: Window) -> tuple[int, int]:
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def resampled(
    field: np.ndarray, shape: tuple[int, ...], window: Window, size: tuple[int, int]
) -> np.ndarray:
    """The part under `window` of a field that spans a photo of `shape`, at `size`."""
    matrix = np.zeros((2, 3))
    for axis in (0, 1):
        cells = field.shape[axis] / shape[axis]
        step = cells * shape_of(window)[axis] / size[axis]
        matrix[1 - axis, [1 - axis, 2]] = step, cells * window[axis].start + step / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(field, matrix, size[::-1], None, flags, cv2.BORDER_REPLICATE)
