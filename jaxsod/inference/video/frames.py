"""What readers give to writers."""

import dataclasses
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from jaxsod.images import Photo


class Moment(NamedTuple):
    start: Fraction  # in seconds
    length: Fraction


Results = Iterator[tuple[Moment, Image.Image]]


@dataclasses.dataclass(frozen=True)
class Clip:
    frames: Iterator[tuple[Moment, Photo]]  # upright
    count: int
    rate: Fraction  # frames a second, on average
    tick: Fraction  # every time is a multiple of this
    plays: int = 0  # how often an animation repeats; 0 is for ever
    sound: Path | None = None  # the file that has it
    pixel_aspect: Fraction = Fraction(1)
    colour_tags: tuple[int, int] | None = None  # FFmpeg's primaries and transfer curve
