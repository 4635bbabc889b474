"""Reading the masks of one set, from files or arrays."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jaxsod.errors import UserError
from jaxsod.images import meaning
from jaxsod.images.decoding import ImageSource, Picture, decode
from jaxsod.images.evidence import Evidence, dim_level, is_inverted, often_inverted
from jaxsod.images.meaning import Meaning
from jaxsod.images.pixels import Grey

# A sample ends with the most masks, or with the least once it has this many pixels.
_LEAST_MASKS, _MOST_MASKS, _PIXELS = 4, 256, 2**24


@dataclasses.dataclass(frozen=True)
class _Survey:
    meaning: Meaning
    is_final: bool  # it was stated, or every mask had its say
    shares: list[float]  # of foreground, in each mask of the sample


class MaskReader:
    """Reads masks as 8-bit grey, in which 255 is salient.

    Their meaning comes from a sample of the set. The whole set is consulted only if that sample,
    or a mask that is read later, is not plainly white on black.
    """

    def __init__(self, masks: Sequence[ImageSource], salient: str | None = None) -> None:
        self._masks, self._stated = masks, meaning.stated(salient) if salient else None

    def read(self, index: int) -> Grey:
        picture = self._decode(index)
        mask = self._survey.meaning.mask(picture)
        if self._survey.is_final or not dim_level(mask, picture.is_lossy):
            return mask
        return meaning.inferred(self._all_evidence).mask(picture)

    def summary(self) -> str:
        """Such as "masks white on black, 23.5% foreground". Refuses a set that is unclear."""
        shares = self._survey.shares
        share = np.mean(shares) if shares else 0
        foreground = f"{share:.1%}" if len(shares) == len(self._masks) else f"about {share:.0%}"
        return f"masks {self._survey.meaning.description}, {foreground} foreground"

    @functools.cached_property
    def _survey(self) -> _Survey:
        sample = list(self._sample())
        found = self._stated or meaning.inferred([Evidence.of(picture) for picture in sample])
        is_final = bool(self._stated) or len(sample) == len(self._masks)
        if not is_final and found != Meaning():
            found, is_final = meaning.inferred(self._all_evidence), True
        masks = [found.mask(picture) for picture in sample]
        if found.inverted and often_inverted([is_inverted(mask) for mask in masks]):
            raise UserError(
                f"Black is stated to be salient, but {sample[0].name} and its set have white "
                "objects. Give that set in a command of its own."
            )
        return _Survey(found, is_final, [np.count_nonzero(m > 128) / m.size for m in masks])

    @functools.cached_property
    def _all_evidence(self) -> list[Evidence]:
        return [Evidence.of(picture) for picture in self._readable(range(len(self._masks)))]

    def _sample(self) -> Iterator[Picture]:
        order, pixels = np.random.default_rng(0).permutation(len(self._masks)).tolist(), 0
        for count, picture in enumerate(self._readable(order[:_MOST_MASKS]), start=1):
            yield picture
            pixels += len(picture.colour) * picture.colour.shape[1]
            if count >= _LEAST_MASKS and pixels >= _PIXELS:
                break

    def _readable(self, indices: Iterable[int]) -> Iterator[Picture]:
        for index in indices:
            with contextlib.suppress(UserError):  # that mask is reported when it is read itself
                yield self._decode(index)

    def _decode(self, index: int) -> Picture:
        source = self._masks[index]
        picture = decode(source, f"masks[{index}]")
        if picture.frames > 1 and isinstance(source, os.PathLike):
            raise UserError(f"{source} has {picture.frames} frames, and a mask must have one.")
        return picture
