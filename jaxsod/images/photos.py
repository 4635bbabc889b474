"""What the pixels of a photo mean."""

import dataclasses

import numpy as np

from jaxsod.images.decoding import ImageSource, decode
from jaxsod.images.pixels import Grey, Rgb, on_colour


@dataclasses.dataclass(frozen=True)
class Photo:
    """An upright photo."""

    pixels: Rgb
    alpha: Grey | None = None
    colour_profile: bytes | None = None
    frames: int = 1  # in its file, of which it is the first
    dpi: tuple[float, float] | None = None

    def visible(self) -> Rgb:
        """The photo as a viewer shows it, on white: colours hidden by transparency do not count."""
        return self.pixels if self.alpha is None else on_colour(self.pixels, self.alpha, "white")


def read_photo(source: ImageSource, name: str = "The image") -> Photo:
    picture = decode(source, name)
    pixels = picture.colour if picture.colour.ndim == 3 else np.dstack([picture.colour] * 3)
    alpha = picture.alpha if picture.alpha is not None and picture.alpha.min() < 255 else None
    return Photo(pixels, alpha, picture.colour_profile, picture.frames, picture.dpi)
