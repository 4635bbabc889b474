"""Which channel of one map or mask holds its saliency."""

import numpy as np
from PIL import Image

from jaxsod.errors import UserError
from jaxsod.images.decoding import ImageSource, Picture, decode
from jaxsod.images.pixels import Grey, quantise

_NOISE = 32  # levels by which lossy compression tints or lightens black
_STRAY_TRANSPARENCY = 0.05  # a share of the picture too small to be the whole background


def read_map(source: ImageSource, name: str = "The map") -> Grey:
    picture = decode(source, name)
    if is_cut_out(picture):
        assert picture.alpha is not None
        return picture.alpha
    if (saliency := lightness(picture, stray_hues=0)) is None:
        raise UserError(
            f"{picture.name} is in colour, like a heat map or a photo, so its saliency cannot be "
            "read. Save the map in grey."
        )
    return saliency


def is_in_colour(source: ImageSource) -> bool:
    picture = decode(source)
    return lightness(picture, stray_hues=0) is None and not is_cut_out(picture)


def hides_pixels(picture: Picture) -> bool:
    return picture.alpha is not None and bool(picture.alpha.min() < 128)


def is_cut_out(picture: Picture) -> bool:
    """Whether alpha draws the object, rather than being a by-product of saving a finished mask."""
    if picture.alpha is None or not hides_pixels(picture):
        return False
    shown = picture.alpha >= 128
    saliency = lightness(picture, stray_hues=0)
    if saliency is None:
        return True  # a photo
    if saliency.min() < saliency.max() and (picture.is_keyed or np.ptp(picture.alpha) == 0):
        # Alpha then says nothing that the levels do not, unless it hides all of a grey photo.
        return not picture.alpha.any() and bool(np.mean(saliency == 0) < _STRAY_TRANSPARENCY)
    if np.mean(~shown) < _STRAY_TRANSPARENCY:
        return False
    if not saliency[shown].any():
        return True  # black on transparent
    # A finished mask or map fades to black inside its opaque area. An object does not.
    padded = np.pad(shown, 1)
    inside = padded[2:, 1:-1] & padded[:-2, 1:-1] & padded[1:-1, 2:] & padded[1:-1, :-2]
    return bool(np.median(saliency[shown & ~inside]) > saliency[shown].max() // 16)


def lightness(picture: Picture, stray_hues: float) -> Grey | None:
    """The levels of a grey picture, or of one colour on black. None if it has more colours.

    `stray_hues` is the share of the coloured pixels that may have another hue.
    """
    if picture.colour.ndim == 2:
        return picture.colour
    rgb = picture.colour.transpose(2, 0, 1).copy()
    bright = rgb.max(axis=0)
    if (bright - rgb.min(axis=0)).max() <= _NOISE:
        return np.asarray(Image.fromarray(picture.colour).convert("L"))

    lit = bright > bright.max() / 2
    hues = rgb[:, lit] / bright[lit]
    strays = abs(hues - np.median(hues, axis=1, keepdims=True)).max(axis=0) > 0.25
    if strays.mean() > stray_hues or (not lit.all() and np.median(bright[~lit]) > _NOISE):
        return None
    if lit.all() and bright.max() - bright.min() > _NOISE:
        return None  # a tinted photo
    # Ringing and soft edges would mislead a scale taken from a JPEG's brightest pixel.
    full = np.median(bright[lit]) if picture.is_lossy else bright.max()
    return quantise((bright / full).clip(max=1))
