"""Photos that two sets share, by their bytes or by their appearance."""

import dataclasses
import logging

import numpy as np
from jaxtyping import Bool

from jaxsod.data.benchmarks import BENCHMARKS
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, listing
from jaxsod.images.appearance import Appearances, look_alikes

_OWN = "own"  # the origin of any photo that is not from an official training set

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Seen:
    """The photos that a model trained on. Format 1 stored no appearances."""

    digests: frozenset[str] = frozenset()
    appearances: dict[str, Appearances] = dataclasses.field(default_factory=dict)  # by origin

    @classmethod
    def of(cls, pairs: PairSet) -> Seen:
        benchmark = pairs.source.benchmark
        is_official = benchmark and (benchmark.for_training or pairs.name.endswith("train"))
        origin = pairs.name if is_official else _OWN
        return cls(frozenset(pairs.digests()), {origin: np.unique(pairs.appearances(), axis=0)})

    def __or__(self, other: Seen) -> Seen:
        appearances = self.appearances | other.appearances
        for origin in self.appearances.keys() & other.appearances:
            both = np.concatenate([self.appearances[origin], other.appearances[origin]])
            appearances[origin] = np.unique(both, axis=0)
        return Seen(self.digests | other.digests, appearances)

    def sort(
        self, test: PairSet
    ) -> tuple[Bool[np.ndarray, " photos"], Bool[np.ndarray, " photos"]]:
        """Which photos of `test` must be left out, and which others look like training photos."""
        left_out, official = np.zeros((2, len(test.names)), bool)
        for origin, appearances in self.appearances.items():
            found = official if _is_official(origin, test) else left_out
            found |= look_alikes(test.appearances(), appearances) >= 0
        left_out |= np.array([digest in self.digests for digest in test.digests()]) & ~official
        return left_out, official & ~left_out


def unseen(test: PairSet, seen: Seen) -> PairSet:
    """`test` without the photos that a model trained on, however they were saved or named."""
    left_out, alike = seen.sort(test)
    if left_out.all():
        raise UserError(
            f"The model trained on every image of {test.name}. "
            "Pass --include-trained to score them all the same."
        )
    if left_out.any():
        log.info(
            "%s: left out %s images that the model trained on:%s",
            *(test.name, f"{left_out.sum():,}", listing(test.keeping(left_out).names, most=5)),
        )
    if alike.any():
        log.info(
            "%s: %s images look like photos of the official training set. They are kept, as in "
            "published tables:%s",
            *(test.name, f"{alike.sum():,}", listing(test.keeping(alike).names, most=5)),
        )
    return dataclasses.replace(test.keeping(~left_out), look_alikes=int(alike.sum()))


def shared(ours: PairSet, theirs: PairSet) -> dict[str, str]:
    """For each of our photos that they also have, its name there."""
    by_digest = dict(zip(theirs.digests(), theirs.names, strict=True))
    alike = look_alikes(ours.appearances(), theirs.appearances())
    return {
        name: by_digest.get(digest) or theirs.names[position]
        for name, digest, position in zip(ours.names, ours.digests(), alike, strict=True)
        if digest in by_digest or position >= 0
    }


def _is_official(origin: str, test: PairSet) -> bool:
    """Whether the field reports all of `test` after training on `origin`."""
    trained, tested = BENCHMARKS.get(origin.partition(":")[0]), test.source.benchmark
    if not trained or not tested:
        return False
    if trained.title == tested.title:
        return origin.endswith("train") and test.name == f"{origin.removesuffix('train')}test"
    return trained.for_training and (not tested.for_training or test.name.endswith(":test"))
