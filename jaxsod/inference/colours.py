"""The object's own colours, by blur fusion (Forte and Pitié, 2021).

A pixel is α F + (1 - α) B. The colours F and B vary slowly, so each is near a blur of the pixels
that show it. Both guesses are then changed by the least that explains the pixel, as in Germer et
al. (2020). A wide blur comes first, and a narrow one then starts from its result.
"""

import itertools

import cv2
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod.images import Grey, Rgb
from jaxsod.inference import windows
from jaxsod.inference.windows import Plane, Window

Colours = Float32[np.ndarray, "height width 3"]
Rgba = UInt8[np.ndarray, "height width 4"]

_TILE = 128  # the photo is worked on in squares, most of which have no edge and are skipped
_PURE = 0.99  # the share of a pixel from which it speaks for one side
_NARROW = 7  # pixels
_WIDE, _WIDE_CELLS = 11, 256  # cells, and how many of them span the photo's long side


def cut_out(photo: Rgb, alpha: Grey, shown: Grey) -> Rgba:
    """The photo's object, which has `alpha`, with the opacity `shown`.

    Transparent pixels take the object's colour. So the old background cannot be recovered from the
    file, and a program that scales it without regard to alpha draws no dark halo.
    """
    rgba = cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA)
    filler, wide = _wide_blurs(photo, alpha)
    for corner in itertools.product(*(range(0, side, _TILE) for side in alpha.shape)):
        tile, padded = (_square(corner, alpha.shape, margin) for margin in (0, _NARROW // 2))
        if not alpha[padded].any():
            rgba[tile] = np.tile(np.append(filler, np.uint8(0)), (rgba[tile].shape[1], 1))
        elif alpha[tile].min() < 255:
            size = windows.shape_of(padded)
            front, back = (windows.resampled(each, alpha.shape, padded, size) for each in wide)
            pixels = photo[padded].astype(np.float32)
            front = _fused(pixels, alpha[padded] / np.float32(255), front, back)
            top, left = (t.start - p.start for t, p in zip(tile, padded, strict=True))
            height, width = windows.shape_of(tile)
            rgba[tile][..., :3] = cv2.convertScaleAbs(front)[top:, left:][:height, :width]
    rgba[..., 3] = shown
    if shown is not alpha:  # a threshold has hidden pixels whose colours came from the photo
        rgba[(shown == 0) & (alpha > 0), :3] = filler
    return rgba


def _square(corner: tuple[int, ...], shape: tuple[int, ...], margin: int) -> Window:
    rows, columns = (
        slice(max(start - margin, 0), min(start + _TILE + margin, side))
        for start, side in zip(corner, shape, strict=True)
    )
    return rows, columns


def _wide_blurs(photo: Rgb, alpha: Grey) -> tuple[np.ndarray, list[Colours]]:
    """The object's mean colour, then F and B at a small size."""
    step = max(max(alpha.shape) // (2 * _WIDE_CELLS), 1)
    pixels = photo[::step, ::step].astype(np.float32)
    opacity = alpha[::step, ::step] / np.float32(255)
    size = round(_WIDE * max(opacity.shape) / _WIDE_CELLS) | 1
    means, blurs = [], []
    for share in (opacity, 1 - opacity):
        # A blended pixel says little of either side, and a soft edge has many.
        weight = _in_colour((share >= _PURE * share.max()).astype(np.float32))
        means.append(np.divide(cv2.sumElems(pixels * weight)[:3], weight[..., 0].sum()))
        wider = _blurred(pixels, weight, 5 * size, means[-1].astype(np.float32))
        blurs.append(_blurred(pixels, weight, size, wider))
    return means[0].round().astype(np.uint8), blurs


def _fused(pixels: Colours, alpha: Plane, front: Colours, back: Colours) -> Colours:
    """An opaque pixel keeps its colour exactly."""
    a = _in_colour(alpha)

    def unmixed(front: Colours, back: Colours) -> tuple[Colours, Colours]:
        rest = (pixels - back - a * (front - back)) / (a * a + (1 - a) ** 2)
        return (front + a * rest).clip(0, 255), (back + (1 - a) * rest).clip(0, 255)

    near_front, near_back = unmixed(front, back)
    front, back = _blurred(near_front, a, _NARROW, front), _blurred(near_back, 1 - a, _NARROW, back)
    return unmixed(front, back)[0]


def _blurred(colours: Colours, weight: Colours, size: int, otherwise: Colours) -> Colours:
    total, mass = (cv2.blur(x, (size, size)) for x in (colours * weight, weight))
    return (total + 1e-3 * otherwise) / (mass + 1e-3)


def _in_colour(plane: Plane) -> Colours:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)
