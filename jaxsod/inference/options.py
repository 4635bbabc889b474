"""What to make of a photo. The command, the Python API and the server all take these."""

import dataclasses
import functools
import os
import re
from pathlib import Path
from typing import Any

from PIL import ImageColor

from jaxsod import images
from jaxsod.errors import UserError

OUTPUTS = ("mask", "cutout", "overlay")
STILL_FORMATS, VIDEO_FORMATS = ("png", "webp", "jpg"), ("mp4", "webm")

Colour = tuple[int, ...]


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    output: str | None = None  # by default a mask, or with a background the cut-out
    background: Any = None  # a colour's name, its three levels, or an image
    threshold: float | None = None
    crop: bool | int | str | None = None  # True, or a margin: 20 pixels, or "5%" of the object
    format: str | None = None
    refine: bool | None = None

    def __post_init__(self) -> None:
        default = "mask" if self.background is None else "cutout"
        object.__setattr__(self, "output", self.output or default)
        object.__setattr__(self, "format", self.format and spelt_as_format(self.format))
        choices = {"output": OUTPUTS, "format": (*STILL_FORMATS, *VIDEO_FORMATS)}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise UserError(f"The {name} must be one of {', '.join(allowed)}, not {value!r}.")
        if self.backdrop is not None and self.output != "cutout":
            raise UserError("A background goes with the output cutout.")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise UserError(f"The threshold must lie between 0 and 1, not at {self.threshold:g}.")
        if self.is_transparent and self.format in ("jpg", "mp4"):
            raise UserError(
                f"The format {self.format} has no transparency. Give the cut-out a background, "
                f"or choose {'png or webp' if self.format == 'jpg' else 'webm'}."
            )
        self.margin(0)

    @property
    def is_transparent(self) -> bool:
        return self.output == "cutout" and self.background is None

    @functools.cached_property
    def backdrop(self) -> Colour | images.Rgb | None:
        given = self.background
        if given is None:
            return None
        if isinstance(given, tuple | list):
            if len(given) != 3 or not all(level in range(256) for level in given):
                raise UserError(f"A colour is three whole numbers from 0 to 255, not {given}.")
            return tuple(map(int, given))
        if isinstance(given, str) and (colour := as_colour(given)):
            return colour
        if isinstance(given, str | os.PathLike) and not Path(given).exists():
            raise UserError(f"The background {given} is neither a colour nor a file.")
        return images.read_photo(given).visible()

    def margin(self, longer_side: int) -> int | None:
        """In pixels, around an object of that size. None if nothing is to be cropped."""
        if self.crop is None or isinstance(self.crop, bool):
            return 0 if self.crop else None
        if not (match := re.fullmatch(r"(\d{1,9})|(\d{1,4}(?:\.\d+)?)%", str(self.crop))):
            raise UserError(f"The crop's margin must be like 20 or 5%, not {self.crop!r}.")
        return int(match[1]) if match[1] else round(float(match[2]) / 100 * longer_side)


def as_colour(text: str) -> Colour | None:
    try:
        return ImageColor.getrgb(text)[:3]
    except ValueError:
        return None


def spelt_as_format(name: str) -> str:
    """Such as "jpg", for ".JPEG"."""
    return name.lower().removeprefix(".").replace("jpeg", "jpg")
