"""Lining masks up with photos that have an EXIF orientation."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

from jaxsod.errors import UserError
from jaxsod.images.decoding import orientation_and_shape, upright
from jaxsod.images.pixels import Grey


class Aligner:
    """A mask may be drawn on the upright photo or, by a tool that ignores EXIF, on its pixels."""

    def __init__(self, photos: Mapping[Path, Path]) -> None:
        """`photos` gives the photo of each mask whose photo is known."""
        self._photos = photos

    def __call__(self, mask: Grey, path: Path) -> Grey:
        if path not in self._photos:
            return mask
        orientation, shape = orientation_and_shape(self._photos[path])
        if orientation == 1:
            return mask
        if _shows_in_shape(orientation, shape):
            is_unturned = mask.shape == shape[::-1]
        else:
            is_unturned = self._set_ignores_exif and orientation_and_shape(path)[0] == 1
        return upright(mask, orientation) if is_unturned else mask

    @functools.cached_property
    def _set_ignores_exif(self) -> bool:
        """Only a quarter turn shows in a mask's shape, so those pairs speak for the others."""
        for mask, photo in self._photos.items():
            with contextlib.suppress(UserError):
                orientation, shape = orientation_and_shape(photo)
                if _shows_in_shape(orientation, shape):
                    return orientation_and_shape(mask)[1] == shape[::-1]
        return False


def _shows_in_shape(orientation: int, shape: tuple[int, int]) -> bool:
    return orientation in (5, 6, 7, 8) and shape[0] != shape[1]
