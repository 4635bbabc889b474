"""Views of a training pair: whole, around its object, or close up on its edge."""

import cmath
from collections.abc import Callable

import cv2
import numpy as np

from jaxsod.images import Grey, Rgb, quantise
from jaxsod.training.views import composites
from jaxsod.training.views.dice import Colours, Dice, Plane

SOURCE_SIDE = 384  # of the squares that a later stage's views are cut from: about a photo's

AnyPair = Callable[[], tuple[Rgb, Grey]]


def whole(
    photo: Rgb, mask: Grey, any_pair: AnyPair, is_composite: bool, dice: Dice
) -> tuple[Rgb, Grey]:
    """Nearly all of the photo. A composite has room around it too, so its object may be small."""
    margins = len(mask) * dice.rng.uniform(-0.1, 0.4 if is_composite else 0, (2, 2))
    return _framed(photo, mask, -margins[0], len(mask) + margins[1], any_pair, is_composite, dice)


def zoomed(
    photo: Rgb, mask: Grey, any_pair: AnyPair, is_composite: bool, dice: Dice
) -> tuple[Rgb, Grey]:
    """The object's box with a margin. At times it cuts into the object, as a close photo does."""
    (corner, extent), side = _box(mask), len(mask)
    margins = dice.rng.uniform(*(-0.25, 0.05) if dice.chance(0.15) else (0.04, 0.2), (2, 2))
    start, stop = corner - margins[0] * extent, corner + (1 + margins[1]) * extent
    start, stop = start.clip(0, side - 8), stop.clip(8, side)
    return _framed(photo, mask, start, stop, any_pair, is_composite, dice)


def edge(
    photo: Rgb, mask: Grey, any_pair: AnyPair, is_composite: bool, dice: Dice
) -> tuple[Rgb, Grey]:
    # A benchmark's mask is a pixel or two off, which enlarging would teach as blur.
    zoom = dice.scale(0.8, 4) if is_composite else dice.scale(0.75, 1.7)
    row, column = dice.pixel(_outline(mask > 128))
    centre = complex(column, row) + complex(*dice.rng.uniform(-0.4, 0.4, 2)) * dice.side / zoom
    turn = dice.between(-3.2, 3.2) if is_composite and dice.chance(0.5) else dice.about_zero(0.1)
    matrix = _around(centre, zoom, turn, dice.side)
    view, alpha = _cut(photo, mask, matrix, dice.side, cv2.BORDER_REFLECT)
    if is_composite:
        view, alpha = composites.close_up(view, alpha, zoom, _scenery(any_pair, dice), dice)
    pixels, alpha = composites.through_a_camera(view, alpha, dice, 0.6 if is_composite else 0.1)
    return pixels, quantise(alpha.clip(0, 1))


def _framed(
    photo: Rgb,
    mask: Grey,
    start: np.ndarray,
    stop: np.ndarray,
    any_pair: AnyPair,
    is_composite: bool,
    dice: Dice,
) -> tuple[Rgb, Grey]:
    """The view from the source's corner `start` to `stop`, each as x and y."""
    step = (stop - start) / dice.side
    matrix = np.column_stack([np.diag(step), start + step / 2 - 0.5])
    view, alpha = _cut(photo, mask, matrix, dice.side, cv2.BORDER_REPLICATE)
    if is_composite:
        if dice.chance(0.25):
            view, alpha = composites.beside(view, alpha, *_neighbour(alpha, any_pair, dice), dice)
        view, alpha = composites.whole_object(view, alpha, _scenery(any_pair, dice), dice)
    pixels, alpha = composites.through_a_camera(view, alpha, dice, 0.5 if is_composite else 0)
    return pixels, quantise(alpha.clip(0, 1))


def _box(mask: Grey) -> tuple[np.ndarray, np.ndarray]:
    corner, extent = np.reshape(cv2.boundingRect((mask > 128).view(np.uint8)), (2, 2))
    return corner, np.maximum(extent, len(mask) // 8)


def _neighbour(alpha: Plane, any_pair: AnyPair, dice: Dice) -> tuple[Colours, Plane]:
    """Another photo's object, placed on this one's edge."""
    photo, mask = any_pair()
    (corner, extent), (row, column) = _box(mask), dice.pixel(_outline(alpha > 0.5))
    step = extent.max() / (dice.between(0.3, 0.8) * dice.side)
    origin = corner + extent / 2 - step * np.array([column, row])
    matrix = np.column_stack([step * np.eye(2), origin])
    return _cut(photo, mask, matrix, dice.side, cv2.BORDER_CONSTANT)


def _outline(inside: np.ndarray) -> np.ndarray:
    return inside[1:, 1:] != inside[:-1, :-1]


def _scenery(any_pair: AnyPair, dice: Dice) -> composites.Scenery:
    def some_part() -> Colours:
        photo = any_pair()[0]
        centre = complex(*dice.rng.uniform(0.15, 0.85, 2)) * len(photo)
        matrix = _around(centre, dice.scale(0.6, 2.2), dice.about_zero(0.5), dice.side)
        return _warp(photo, matrix, dice.side, cv2.BORDER_REFLECT)

    return some_part


def _around(centre: complex, zoom: float, turn: float, side: int) -> np.ndarray:
    """From a view's pixels to its source's."""
    step = cmath.rect(1 / zoom, turn)
    origin = centre - step * (1 + 1j) * side / 2
    return np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])


def _cut(
    photo: Rgb, mask: Grey, matrix: np.ndarray, side: int, border: int
) -> tuple[Colours, Plane]:
    return _warp(photo, matrix, side, border), _warp(mask, matrix, side, border) / 255


def _warp(pixels: np.ndarray, matrix: np.ndarray, side: int, border: int) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (side, side), None, flags, border).astype(np.float32)
