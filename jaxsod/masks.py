"""What the pixels of a ground-truth mask mean."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from jaxsod.errors import UserError
from jaxsod.images import Grey, cut_out_alpha, decode, eight_bit, orientation_and_shape, quantise

_COLOUR_NOISE = 32  # levels by which lossy compression tints a grey image


class MaskReader:
    """Reads the masks of one set as 8-bit grey, in which 255 is salient.

    Most files speak for themselves. One that does not, such as a mask with no value above 128, is
    judged by the rest of its set.
    """

    def __init__(self, masks: Sequence[Path], photos: Mapping[Path, Path]) -> None:
        """`photos` gives the photo of each mask whose photo is known."""
        self._masks, self._photos = masks, photos

    def read(self, path: Path) -> Grey:
        """The mask at `path`, lined up with its upright photo."""
        image = decode(path)
        mask = self._levels(image, path)
        peak = int(mask.max())
        if 0 < peak <= 128 and (peak == 1 or self._is_only_level(peak)):
            mask = np.where(mask > 0, np.uint8(255), np.uint8(0))
        if photo := self._photos.get(path):
            orientation, shape = orientation_and_shape(photo)
            if orientation != 1 and self._is_unturned(path, orientation, shape, mask.shape):
                mask = _upright(mask, orientation)
        return mask

    def _levels(self, image: Image.Image, path: Path) -> Grey:
        image = eight_bit(image)
        if (alpha := cut_out_alpha(image)) is not None:
            return alpha
        levels = _opaque_levels(image)
        says_nothing = image.has_transparency_data and (levels is None or not levels.any())
        if says_nothing and self._holds_cut_outs:
            return np.full(image.size[::-1], 255, np.uint8)  # a cut-out that kept the whole photo
        if levels is None:
            raise UserError(
                f"{path} is ambiguous as a mask: it has several colours, like a photo or a label "
                "map with many classes. Save it with the salient object white and the rest black."
            )
        return levels

    @functools.cached_property
    def _holds_cut_outs(self) -> bool:
        return any(cut_out_alpha(decode(path)) is not None for path in self._masks)

    @functools.cached_property
    def _dim_levels(self) -> set[int] | None:
        """Every level above 0 in the set, or None as soon as one shows that it goes up to 255."""
        levels: set[int] = set()
        for path in self._masks:
            with contextlib.suppress(UserError):  # that file is reported when it is read itself
                mask = self._levels(decode(path), path)
                if mask.max() > 128:
                    return None
                levels.update(np.unique(mask).tolist())
        return levels - {0}

    def _is_only_level(self, level: int) -> bool:
        if self._dim_levels not in (None, {level}):
            raise UserError(
                f"The masks in {self._masks[0].parent} are ambiguous: they have several levels and "
                "none above 128, like a label map with many classes or a 0/1 mask saved as JPEG. "
                "Save them as PNG with the salient object white and the rest black."
            )
        return self._dim_levels is not None

    def _is_unturned(
        self, path: Path, orientation: int, photo: tuple[int, int], mask: tuple[int, ...]
    ) -> bool:
        """Whether a mask was drawn on the photo's stored pixels, by a tool that ignores EXIF."""
        if orientation >= 5 and photo[0] != photo[1]:
            return mask == photo[::-1]
        return orientation_and_shape(path)[0] == 1 and self._set_ignores_exif

    @functools.cached_property
    def _set_ignores_exif(self) -> bool:
        """Only a quarter turn shows in a mask's shape, so those pairs speak for the others."""
        for mask, photo in self._photos.items():
            with contextlib.suppress(UserError):
                orientation, shape = orientation_and_shape(photo)
                if orientation >= 5 and shape[0] != shape[1]:
                    return orientation_and_shape(mask)[1] == shape[::-1]
        return False


def _opaque_levels(image: Image.Image) -> Grey | None:
    """How salient each pixel of a grey or one-colour mask is. None if it has more colours."""
    if image.mode in ("L", "1", "LA"):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    if image.mode == "P" and not any(image.getpalette() or ()):
        return np.asarray(image)
    rgb = np.asarray(image.convert("RGB")).transpose(2, 0, 1).copy()
    bright = rgb.max(axis=0)
    if (bright - rgb.min(axis=0)).max() <= _COLOUR_NOISE:
        return np.asarray(image.convert("L"))
    if image.mode == "P" and bright.all() and np.asarray(image).max() <= 1:
        return np.asarray(image)  # no black shows which is the background, so index 0 is

    # One colour on black, perhaps with soft edges or JPEG's ringing around them.
    lit = bright > bright.max() / 2
    hues = rgb[:, lit] / bright[lit]
    strays = abs(hues - np.median(hues, axis=1, keepdims=True)).max(axis=0) > 0.25
    if strays.mean() > (0.25 if image.format == "JPEG" else 0):
        return None
    if not lit.all() and np.median(bright[~lit]) > _COLOUR_NOISE:
        return None
    return quantise((bright / np.median(bright[lit])).clip(max=1))


def _upright(mask: Grey, orientation: int) -> Grey:
    image = Image.fromarray(mask)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))
