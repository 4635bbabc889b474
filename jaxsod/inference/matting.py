"""Edges at the photo's full resolution, and their colours without the old background.

The network sees a small copy, so its edges are a few of its own pixels wide. Near an edge, each
pixel is a blend of the object's colour F and the background's colour B, and both can be read from
the sure regions on either side. Where the pixel lies between them gives its opacity, and taking B
back out gives its colour.
"""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod.images import Grey, Rgb

Plane = Float32[np.ndarray, "height width"]
Colours = Float32[np.ndarray, "height width 3"]
Window = tuple[slice, slice]

_TILE = 256  # the photo is worked on in squares, most of which have no edge and are skipped
_REACH = 3  # network pixels by which its edge may be off
_NOISE = 6.0  # levels of grain that even a flat colour has


class _Sides:
    """The colours on both sides of every edge, worked out at the network's size."""

    def __init__(self, photo: Rgb, coarse: Plane) -> None:
        self._photo = photo
        # Sampled, not averaged: the spread must show the texture that single pixels have.
        small = cv2.resize(photo, coarse.shape[::-1]).astype(np.float32)
        square = np.ones((2 * _REACH + 1,) * 2, np.uint8)
        low, high = cv2.erode(coarse, square), cv2.dilate(coarse, square)
        inner, outer = cv2.erode(coarse, square[:3, :3]), cv2.dilate(coarse, square[:5, :5])
        self.front, front_spread = _fill(small, inner**6)
        self.back, back_spread = _fill(small, (1 - outer) ** 12)
        self.levels = np.dstack([low, high, front_spread + back_spread])
        self.edge = high - low

    def tiles(self) -> Iterator[tuple[Window, bool]]:
        """Each square of the photo, and whether an edge may cross it."""
        shape = self._photo.shape[:2]
        for corner in itertools.product(*(range(0, side, _TILE) for side in shape)):
            rows, columns = (
                slice(c, min(c + _TILE, s)) for c, s in zip(corner, shape, strict=True)
            )
            under = tuple(
                slice(max(part.start * small // side - 1, 0), part.stop * small // side + 2)
                for part, small, side in zip((rows, columns), self.edge.shape, shape, strict=True)
            )
            yield (rows, columns), bool(self.edge[under].max() > 0.1)

    def enlarge(self, field: np.ndarray, window: Window) -> np.ndarray:
        (rows, columns), (height, width, _) = window, self._photo.shape
        y, x = field.shape[0] / height, field.shape[1] / width
        matrix = [[x, 0, (columns.start + 0.5) * x - 0.5], [0, y, (rows.start + 0.5) * y - 0.5]]
        return cv2.warpAffine(
            field,
            np.array(matrix),
            (columns.stop - columns.start, rows.stop - rows.start),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def unmix(self, window: Window) -> tuple[Plane, Colours, Colours]:
        """Each pixel's share of F; the colour that is left off the line from B to F; and F - B."""
        back = self.enlarge(self.back, window)
        span, offset = self.enlarge(self.front, window) - back, self._photo[window] - back
        share = _dot(offset, span) / (_dot(span, span) + 1)
        return share, offset - share[..., None] * span, span


def refine(photo: Rgb, coarse: Plane) -> Plane:
    """`coarse` at the photo's size. Its edges move to the photo's, where the colours show one."""
    sides, mask = _Sides(photo, coarse), cv2.resize(coarse, photo.shape[1::-1])
    for window, has_edge in sides.tiles():
        if not has_edge:
            continue
        low, high, spread = cv2.split(sides.enlarge(sides.levels, window))
        share, stray, span = sides.unmix(window)
        contrast, doubt = _dot(span, span), spread + _dot(stray, stray) + _NOISE**2

        # Colour speaks only where F and B differ by more than they vary, and it may not overrule
        # what the network is sure of.
        trust = _ramp(contrast / doubt, 1, 6) * _ramp(high - low, 0.1, 0.6)
        slack = np.sqrt(doubt / (contrast + 1)).clip(0.04, 0.3)
        prior = mask[window]
        allowed = _ramp(share, slack, 1 - slack).clip(1 - _ramp(1 - prior, 0.003, 0.05), None)
        target = low + (high - low) * np.minimum(allowed, _ramp(prior, 0.003, 0.05))
        mask[window] = prior + trust * (target - prior)
    return mask


def cut_out(photo: Rgb, alpha: Grey, coarse: Plane) -> UInt8[np.ndarray, "height width 4"]:
    """The photo with `alpha`, and with the background's colour taken out of its edge pixels.

    Transparent pixels take the object's colour. So the old background cannot be recovered from the
    file, and a program that scales it without regard to alpha draws no dark halo.
    """
    sides, rgba = _Sides(photo, coarse), cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = alpha
    filler = cv2.mean(sides.front, (coarse > 0.5).view(np.uint8))[:3]
    for window, has_edge in sides.tiles():
        if not has_edge:
            rgba[window][alpha[window] < 8, :3] = filler
            continue
        opacity = alpha[window] / np.float32(255)
        share, _, span = sides.unmix(window)
        near_edge = _ramp(sides.enlarge(sides.edge, window), 0.1, 0.5)
        blended = (1 - share).clip(0, 1) * _ramp(opacity, 0.99, 0.9) * near_edge
        cleaned = photo[window] + blended[..., None] * span
        own = _ramp(opacity, 0.03, 0.031 + 0.27 * near_edge)[..., None]
        front = sides.enlarge(sides.front, window)
        rgba[window][..., :3] = (front + own * (cleaned - front) + 0.5).clip(0, 255)
    return rgba


def _fill(colours: Colours, weight: Plane) -> tuple[Colours, Plane]:
    """The mean and variance of the nearest colours that have weight, at every pixel."""
    moments = np.dstack([colours, _dot(colours, colours)]) * weight[..., None]
    total, mass, size = (
        np.full_like(moments, 1e-12),
        np.full_like(weight, 1e-12),
        weight.shape[::-1],
    )
    for level in range(4):  # each wider blur counts only where the narrower ones found nothing
        total += 0.03**level * cv2.resize(cv2.GaussianBlur(moments, (0, 0), 1.5), size)
        mass += 0.03**level * cv2.resize(cv2.GaussianBlur(weight, (0, 0), 1.5), size)
        smaller = (max(weight.shape[1] // 4, 1), max(weight.shape[0] // 4, 1))
        moments = cv2.resize(moments, smaller, interpolation=cv2.INTER_AREA)
        weight = cv2.resize(weight, smaller, interpolation=cv2.INTER_AREA)
    mean = total[..., :3] / mass[..., None]
    return mean, (total[..., 3] / mass - _dot(mean, mean)).clip(min=0)


def _dot(a: Colours, b: Colours) -> Plane:
    return cv2.transform(a * b, np.ones((1, 3), np.float32))


def _ramp(x: np.ndarray, start: float | np.ndarray, stop: float | np.ndarray) -> np.ndarray:
    """0 at `start` and beyond, 1 at `stop` and beyond."""
    return ((x - start) / (stop - start)).clip(0, 1)
