"""What one mask or map shows about how its set was saved."""

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from jaxtyping import Bool
from PIL import Image

from jaxsod.images.decoding import Picture
from jaxsod.images.pixels import Grey, Pixels
from jaxsod.images.saliency import hides_pixels, is_cut_out, lightness

Colour = tuple[int, ...]

_SIDE = 400  # larger pictures are sampled down to about this
_RINGING = 48  # levels by which JPEG may overshoot an edge
_SQUARE = np.ones((5, 5), np.uint8)


class Shape(enum.Enum):
    """What the greys of a mask look like."""

    BLANK = enum.auto()  # one level, so it says nothing
    WHITE = enum.auto()  # an object that is above 128, or 1 in a 0/1 mask
    DIM = enum.auto()  # an object that is not
    OUTLINED = enum.auto()  # a dim object with a white line around it, which means "ignore"
    PALE = enum.auto()  # nothing in it is dark


@dataclasses.dataclass(frozen=True)
class Evidence:
    name: str
    cut_out: bool | None  # None if it hides nothing
    colours: tuple[Colour, ...]  # all of them, if it has one or two
    border_colour: Colour
    shape: Shape | None = None  # None if it has several colours
    level: int = 255  # of its object, or of the line around it
    graded: bool = False  # it has an area that is neither its object's level nor black
    inverted: bool = False

    @classmethod
    def of(cls, picture: Picture) -> Evidence:
        cut_out = is_cut_out(picture) if hides_pixels(picture) else None
        grey = mask_lightness(picture)
        colour = _sampled(picture.colour)
        colours: Any = None
        if colour.ndim == 3:
            colours = Image.fromarray(colour).getcolors(2)
        elif colour.min() == colour.max():
            colours = [(1, (int(colour.max()),) * 3)]
        found = cls(
            picture.name,
            cut_out,
            tuple(rgb for _, rgb in colours or ()),
            tuple(np.median(_border(colour), axis=0).astype(int).reshape(-1).tolist()),
        )
        if grey is None or cut_out:
            return found
        dim = dim_level(grey, picture.is_lossy)
        grey = _sampled(binary_as_white(grey, picture.is_lossy))
        shape = _shape(grey, dim)
        return dataclasses.replace(
            found,
            shape=shape,
            level=int(grey.max()) if shape is Shape.OUTLINED else dim or 255,
            graded=_is_graded(grey, dim or 255) or bool(picture.is_lossy and 0 < dim < 32),
            inverted=is_inverted(grey),
        )


def mask_lightness(picture: Picture) -> Grey | None:
    return lightness(picture, stray_hues=0.25 if picture.is_lossy else 0)


def binary_as_white(grey: Grey, is_lossy: bool) -> Grey:
    """A mask of 0 and 1 needs no set to explain it, unless JPEG has blurred the two."""
    return grey * np.uint8(255) if grey.max() == 1 and not is_lossy else grey


def dim_level(grey: Grey, is_lossy: bool) -> int:
    """The level of an object that would be lost at the threshold of 128. Otherwise 0."""
    peak = int(grey.max())
    if not (0 if is_lossy else 1) < peak <= 128 + _RINGING:
        return 0
    level = int(np.median(grey[grey > peak // 2]))
    if peak <= 128:
        return level
    has_rung = is_lossy or len(np.unique(grey)) > 8
    is_black = grey <= level // 8
    is_two_level = is_black.any() and np.mean(is_black | (grey >= level - level // 8)) > 0.9
    return level if level <= 132 and has_rung and is_two_level else 0


def is_inverted(grey: Grey) -> bool:
    """Whether it is light along its border and dark within, as a black object on white is."""
    dark = grey <= (int(grey.min()) + int(grey.max())) // 2
    around = _border(dark).mean()
    return bool(min(grey.shape) >= 16 and around < 0.25 and dark.mean() > 2 * around + 0.002)


def often_inverted(inverted: Sequence[bool]) -> bool:
    """An object may fill one frame and have a hole in it, but not a third of a set's."""
    return sum(inverted) >= max(2, len(inverted) / 3)


def _shape(grey: Grey, dim: int) -> Shape:
    low, high = int(grey.min()), int(grey.max())
    if low == high:
        return Shape.BLANK
    if dim:
        return Shape.DIM
    if low > 128:
        return Shape.PALE
    return Shape.OUTLINED if _is_outlined(grey) else Shape.WHITE


def _is_outlined(grey: Grey) -> bool:
    # Class numbers have no soft edges, and neither has the line around them.
    counts, line = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel(), int(grey.max())
    if not counts[0] or counts[129:line].any():
        return False
    labelled = _solid((grey > 0) & (grey < line))
    left, top, width, height = cv2.boundingRect((grey == line).view(np.uint8))
    enclosed = labelled[top : top + height, left : left + width].sum() > 0.9 * labelled.sum()
    too_faint_for_votes = labelled.any() and not counts[21:line].any()
    return bool(too_faint_for_votes or (enclosed and labelled.sum() > 0.25 * counts[line]))


def _is_graded(grey: Grey, level: int) -> bool:
    slack = level // 8 if level >= 32 else 0  # small numbers are classes, and have no soft edges
    between = (grey > slack) & (cv2.absdiff(grey, np.full_like(grey, level)) > slack)
    return bool(_solid(between).mean() > 0.002 if slack else between.any())


def _solid(region: Bool[np.ndarray, "height width"]) -> Bool[np.ndarray, "height width"]:
    """The region without its edges and thin lines."""
    return cv2.erode(region.view(np.uint8), _SQUARE).view(bool)


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _sampled(pixels: Pixels) -> Pixels:
    step = max(max(pixels.shape[:2]) // _SIDE, 1)
    return np.ascontiguousarray(pixels[::step, ::step])
