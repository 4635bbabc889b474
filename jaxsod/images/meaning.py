"""What the masks of a set mean: as its owner states, or as the masks themselves show."""

import collections
import contextlib
import dataclasses
import re
import statistics
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
from PIL import ImageColor

from jaxsod.errors import UserError
from jaxsod.images.decoding import Picture
from jaxsod.images.evidence import (
    Colour,
    Evidence,
    Shape,
    binary_as_white,
    mask_lightness,
    often_inverted,
)
from jaxsod.images.pixels import Grey, quantise
from jaxsod.images.saliency import hides_pixels, is_cut_out

_SAME_COLOUR = 48  # levels in each channel, which allows for JPEG


@dataclasses.dataclass(frozen=True)
class Meaning:
    """Turns each picture of a set into a mask in which 255 is salient."""

    description: str = "white on black"
    white: int = 255  # the level of a wholly salient pixel
    inverted: bool = False
    levels: range | None = None  # the salient ones, if all others are background
    colour: Colour | None = None  # likewise
    cut_outs: bool = False

    def mask(self, picture: Picture) -> Grey:
        if self.colour:
            colour = np.atleast_3d(picture.colour).astype(np.int16)
            return _as_mask(abs(colour - self.colour).max(axis=2) <= _SAME_COLOUR)
        if is_cut_out(picture) or (self.cut_outs and hides_pixels(picture)):
            assert picture.alpha is not None
            return picture.alpha
        grey = mask_lightness(picture)
        if self.cut_outs and picture.alpha is not None and not _is_drawn(grey):
            return picture.alpha  # it kept the whole photo
        if grey is None:
            _refuse_colours(picture.name)
        if self.levels:
            return _as_mask((grey >= self.levels.start) & (grey < self.levels.stop))
        grey = binary_as_white(grey, picture.is_lossy)
        if self.white < 255:
            grey = quantise((np.arange(256) / self.white).clip(max=1))[grey]
        return ~grey if self.inverted else grey


def stated(salient: str) -> Meaning:
    """The meaning of a value of `--salient`."""
    if salient == "white":
        return Meaning("white on black, as stated")
    if salient == "black":
        return Meaning("black on white, as stated", inverted=True)
    if salient == "alpha":
        return Meaning("cut-outs, as stated", cut_outs=True)
    if match := re.fullmatch(r"(\d+)(?:-(\d+))?", salient):
        first, last = int(match[1]), int(match[2] or match[1])
        if first <= last <= 255:
            return Meaning(f"level {salient}, as stated", levels=range(first, last + 1))
    with contextlib.suppress(ValueError):
        return Meaning(f"{salient}, as stated", colour=ImageColor.getrgb(salient)[:3])
    raise UserError(
        f"What is salient must be white, black, alpha, a level such as 1, levels such as 1-254, or "
        f"a colour such as '#ff0000', not {salient!r}."
    )


def inferred(masks: Sequence[Evidence]) -> Meaning:
    """Refuses where it would have to guess."""
    votes = [mask.cut_out for mask in masks if mask.cut_out is not None]
    if 2 * sum(votes) > len(votes):
        return Meaning("cut-outs", cut_outs=True)
    opaque = [mask for mask in masks if not mask.cut_out]
    if coloured := [mask for mask in opaque if mask.shape is None]:
        return _two_colours(opaque, coloured[0].name)

    shapes = collections.defaultdict(list)
    for mask in opaque:
        shapes[mask.shape].append(mask)
    white, dim, outlined = shapes[Shape.WHITE], shapes[Shape.DIM], shapes[Shape.OUTLINED]
    if len(outlined) > sum(mask.graded for mask in white):
        _refuse(
            outlined[0].name,
            'it has a dim object and a white line, like a label map with an "ignore" border',
            f"--salient=1-{outlined[0].level - 1} if the line is to be background, or "
            "--salient=white if it is the object",
        )
    if len(shapes[Shape.PALE]) > len(white):
        _refuse(
            shapes[Shape.PALE][0].name,
            "nothing in it is dark, so all of it would be salient",
            "the object's level, as in --salient=255",
        )
    two_level = [mask for mask in dim if not mask.graded]
    for group, dark, light in ((white, "black", "white"), (two_level, "0", "1-255")):
        if often_inverted([mask.inverted for mask in group]):
            _refuse(
                next(mask.name for mask in group if mask.inverted),
                "like many of its set, it is light along its border and dark within",
                f"--salient={dark} to invert them, or --salient={light} if they are right",
            )
    return _of_levels(white + outlined, dim)


def _of_levels(white: list[Evidence], dim: list[Evidence]) -> Meaning:
    graded = Meaning("graded")
    if not dim:
        return graded if 2 * sum(mask.graded for mask in white) > len(white) else Meaning()
    level = statistics.median_low(mask.level for mask in dim)
    slack = level // 8 if level >= 32 else 0
    one_level = all(not mask.graded and abs(mask.level - level) <= slack for mask in dim)
    if not white:
        if one_level:
            return Meaning(f"level {level} on black", white=level)
        _refuse(
            dim[0].name,
            "its set has several levels and none above 128, like a label map with many classes or "
            "a 0/1 mask saved as JPEG",
            "the salient levels, as in --salient=1 or --salient=1-255",
        )

    # In PASCAL-S, an object that few people chose is dim. Any two signs of such a set will do.
    shows_votes = any(mask.graded for mask in white)
    if sum([len(dim) <= len(white), shows_votes, not one_level]) >= 2:
        return graded
    _refuse(
        dim[0].name,
        f"its object has level {dim[0].level}, but that of {white[0].name} is white",
        f"--salient={(level + 1) // 2}-255 if both are salient, or --salient=white if the masks "
        "are graded and only levels above 128 count",
    )


def _two_colours(masks: list[Evidence], example: str) -> Meaning:
    colours = {colour for mask in masks for colour in mask.colours}
    if len(colours) != 2 or not all(mask.colours for mask in masks):
        _refuse_colours(example)
    borders = collections.Counter(mask.border_colour for mask in masks if len(mask.colours) == 2)
    for background, count in borders.items():
        if background in colours and count >= max(2, 0.75 * borders.total()):
            (salient,) = colours - {background}
            return Meaning(f"{_hex(salient)} on {_hex(background)}", colour=salient)
    _refuse(
        example,
        "it has two colours, and neither is clearly the background",
        " or ".join(f"--salient='{_hex(colour)}'" for colour in sorted(colours)),
    )


def _refuse_colours(name: str) -> NoReturn:
    _refuse(
        name,
        "it has several colours, like a photo or a label map with many classes",
        "the object's colour, as in --salient='#800000'",
    )


def _refuse(name: str, cause: str, statement: str) -> NoReturn:
    raise UserError(
        f"{name} is ambiguous as a mask: {cause}. Pass {statement} (in Python, `salient=`)."
    )


def _is_drawn(grey: Grey | None) -> bool:
    """Whether it is a white shape on black, whatever its alpha."""
    if grey is None or grey.min() == grey.max():
        return False
    return bool(np.mean((grey == 0) | (grey == 255)) > 0.9)


def _hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def _as_mask(salient: np.ndarray) -> Grey:
    return salient.view(np.uint8) * np.uint8(255)
