"""Sets of photos and masks, and reading them."""

import dataclasses
import functools
import logging
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxsod import images
from jaxsod.data.benchmarks import Benchmark
from jaxsod.errors import UserError, raise_for_files
from jaxsod.files import cache_dir, digest, write_bytes
from jaxsod.images import appearance
from jaxsod.images.alignment import Aligner
from jaxsod.images.masks import MaskReader
from jaxsod.parallel import progress, thread_map

log = logging.getLogger(__name__)


class Source:
    """Everything that was found in one place, by name, before any split."""

    def __init__(
        self,
        photos: dict[str, Path],
        masks: dict[str, Path],
        benchmark: Benchmark | None = None,
        salient: str | None = None,
    ) -> None:
        self.photos, self.masks, self.benchmark, self.salient = photos, masks, benchmark, salient
        self.positions = {name: position for position, name in enumerate(masks)}
        self.reader = MaskReader(list(masks.values()), salient)
        self._align = Aligner({masks[name]: photo for name, photo in photos.items()})

    @functools.cached_property
    def folder(self) -> Path:
        """The one that holds all the masks."""
        return Path(os.path.commonpath({path.parent for path in self.masks.values()}))

    @functools.cached_property
    def photo_digests(self) -> dict[str, str]:
        return {name: digest(path.read_bytes()) for name, path in self.photos.items()}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes when any name, photo or mask does."""
        masks = [digest(path.read_bytes()) for path in self.masks.values()]
        return digest(ascii((self.photo_digests, masks)).encode())

    @functools.cached_property
    def appearances(self) -> appearance.Appearances:
        """Of the photos, in order. They are cached, since each takes a decoding."""

        def of(path: Path) -> bytes:
            try:
                return appearance.appearance(images.read_photo(path).visible()).tobytes()
            except UserError:  # that file is reported when it is read itself
                return bytes(appearance.BYTES)

        path = cache_dir() / "appearances" / digest("".join(self.photo_digests.values()).encode())
        content = path.read_bytes() if path.is_file() else b""
        if len(content) != appearance.BYTES * len(self.photos):
            each = thread_map(of, self.photos.values())
            content = b"".join(progress(each, "Looking for copies", len(self.photos)))
            write_bytes(path, content)
        return np.frombuffer(content, np.uint8).reshape(-1, appearance.BYTES)

    def read_mask(self, name: str) -> images.Grey:
        """Lined up with its upright photo."""
        return self._align(self.reader.read(self.positions[name]), self.masks[name])

    def read(self, name: str) -> tuple[images.Photo, images.Grey]:
        photo, mask = images.read_photo(self.photos[name]), self.read_mask(name)
        height, width, _ = photo.pixels.shape
        # A few benchmark pairs differ in size, and the field resizes them.
        if mask.shape != (height, width) and not self.benchmark:
            raise UserError(
                f"{self.photos[name]} is {width}×{height}, but its mask {self.masks[name]} is "
                f"{mask.shape[1]}×{mask.shape[0]}"
            )
        return photo, mask

    def unreadable(self, names: Iterable[str]) -> list[str]:
        """What is wrong with each of these pairs that cannot be used."""

        def problem(name: str) -> str | None:
            try:
                self.read(name)
            except UserError as error:
                return str(error)
            return None

        return list(filter(None, thread_map(problem, names)))


@dataclasses.dataclass(frozen=True)
class PairSet:
    name: str
    source: Source
    names: list[str]  # of its images
    full_size: int  # of the complete set or split, which a partial copy falls short of
    look_alikes: int = 0  # images that are kept although a model trained on their like

    def count(self) -> str:
        return count_label(len(self.names), self.full_size)

    def digests(self) -> list[str]:
        return [self.source.photo_digests[name] for name in self.names]

    def appearances(self) -> appearance.Appearances:
        return self.source.appearances[[self.source.positions[name] for name in self.names]]

    def keeping(self, keep: Iterable[bool]) -> PairSet:
        names = [name for name, kept in zip(self.names, keep, strict=True) if kept]
        return dataclasses.replace(self, names=names)

    def announce(self) -> None:
        """Shows how the set is read, or refuses it if that is unclear."""
        for pairs in self.source.sets if isinstance(self.source, JoinedSource) else [self]:
            log.info("%s: %s pairs, %s.", pairs.name, pairs.count(), pairs.source.reader.summary())

    def check_files(self) -> None:
        """Lists a user's bad files at once, rather than one at a time in the middle of a run."""
        if not self.source.benchmark:
            raise_for_files(self.source.unreadable(self.names))


class JoinedSource(Source):
    """Several sets as one. Each still reads its own files, in its own way."""

    def __init__(self, sets: list[PairSet]) -> None:
        self.sets = sets
        self._homes = {f"{i}/{n}": (s.source, n) for i, s in enumerate(sets) for n in s.names}
        photos = {name: source.photos[own] for name, (source, own) in self._homes.items()}
        masks = {name: source.masks[own] for name, (source, own) in self._homes.items()}
        super().__init__(photos, masks, salient=max(s.source.salient or "" for s in sets))
        self.photo_digests = dict(zip(photos, (d for s in sets for d in s.digests()), strict=True))
        self.folder = Path(",".join(str(s.source.folder.resolve()) for s in sets))

    @functools.cached_property
    def appearances(self) -> appearance.Appearances:
        return np.concatenate([pairs.appearances() for pairs in self.sets])

    def read(self, name: str) -> tuple[images.Photo, images.Grey]:
        source, own = self._homes[name]
        return source.read(own)


def joined(sets: list[PairSet]) -> PairSet:
    if len(sets) == 1:
        return sets[0]
    source, name = JoinedSource(sets), ",".join(pairs.name for pairs in sets)
    return PairSet(name, source, list(source.masks), sum(pairs.full_size for pairs in sets))


def count_label(count: int, full_size: int) -> str:
    """Such as "300 of 5,019" for part of a set, and "5,019" for all of it."""
    return f"{count:,}" if count == full_size else f"{count:,} of {full_size:,}"
