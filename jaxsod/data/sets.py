"""Sets of photos and masks, by the names that commands and configs use for them."""

import dataclasses
import functools
import logging
from collections.abc import Iterable
from pathlib import Path

from jaxsod import images
from jaxsod.data import archives, scenes, splits
from jaxsod.data.benchmarks import BENCHMARKS, Benchmark
from jaxsod.data.locate import SetNotFoundError, locate
from jaxsod.data.pairs import Pair, find_pairs
from jaxsod.errors import UserError, listing, raise_for_files
from jaxsod.files import digest
from jaxsod.masks import MaskReader
from jaxsod.parallel import thread_map

log = logging.getLogger(__name__)


class Source:
    """All the pairs that were found in one place, before any split."""

    def __init__(self, pairs: list[Pair], benchmark: Benchmark | None = None) -> None:
        self.pairs, self.benchmark = pairs, benchmark
        self.masks = MaskReader([pair.mask for pair in pairs], {p.mask: p.photo for p in pairs})

    @functools.cached_property
    def photo_digests(self) -> dict[str, str]:
        """By name. They recognise a photo in another set, under another name."""
        return {pair.name: digest(pair.photo.read_bytes()) for pair in self.pairs}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes when any name, photo or mask does."""
        masks = [digest(pair.mask.read_bytes()) for pair in self.pairs]
        return digest(ascii((self.photo_digests, masks)).encode())

    def read(self, pair: Pair) -> tuple[images.Photo, images.Grey]:
        photo, mask = images.read_photo(pair.photo), self.masks.read(pair.mask)
        height, width, _ = photo.pixels.shape
        # A few benchmark pairs differ in size, and the field resizes them.
        if mask.shape != (height, width) and not self.benchmark:
            raise UserError(
                f"{pair.photo} is {width}×{height}, but its mask {pair.mask} is "
                f"{mask.shape[1]}×{mask.shape[0]}"
            )
        return photo, mask


@dataclasses.dataclass(frozen=True)
class PairSet:
    name: str
    source: Source
    pairs: list[Pair]
    full_size: int  # of the complete set or split, which a partial copy falls short of

    def count(self) -> str:
        return count_label(len(self.pairs), self.full_size)

    def digests(self) -> list[str]:
        return [self.source.photo_digests[pair.name] for pair in self.pairs]

    def keeping(self, keep: Iterable[bool]) -> "PairSet":
        pairs = [pair for pair, kept in zip(self.pairs, keep, strict=True) if kept]
        return dataclasses.replace(self, pairs=pairs)


def count_label(count: int, full_size: int) -> str:
    """Such as "300 of 5,019" for part of a set, and "5,019" for all of it."""
    return f"{count:,}" if count == full_size else f"{count:,} of {full_size:,}"


def is_built_in(name: str) -> bool:
    return name.partition(":")[0] in (*BENCHMARKS, "scenes")


def open_set(name: str, data_dir: Path | None = None, download: bool = False) -> PairSet:
    """A benchmark, a split such as "ecssd:fold0-test", or a folder or archive of pairs."""
    whole, fold = splits.parse_fold(name)
    if fold:
        return _take_fold(name, open_set(whole, data_dir, download), fold)
    if not is_built_in(name):
        return _open_folder(name, Path(name).expanduser())
    key, _, split = name.partition(":")
    if key == "scenes":
        if split not in scenes.SPLITS:
            raise UserError("The generated scenes are scenes:train and scenes:test.")
        return _open_folder(name, scenes.scene_folder(split))

    benchmark = BENCHMARKS[key]
    size = len(splits.split_range(benchmark, split, benchmark.size)) if split else benchmark.size
    pairing = locate(benchmark, data_dir, download)
    if pairing.problems and len(pairing.pairs) < benchmark.size:
        log.warning("Left out of %s:%s", benchmark.title, listing(pairing.problems, most=10))
    pairs = pairing.pairs
    if split:
        order = splits.shuffled((pair.name for pair in pairs), seed=key)
        chosen = {order[i] for i in splits.split_range(benchmark, split, len(order))}
        pairs = [pair for pair in pairs if pair.name in chosen]
    if not pairs:
        raise SetNotFoundError(f"This copy of {benchmark.title} is too small to have {split}.")
    return PairSet(name, Source(pairing.pairs, benchmark), pairs, size)


def _take_fold(name: str, whole: PairSet, fold: splits.Fold) -> PairSet:
    if len(whole.pairs) < fold.folds:
        raise UserError(
            f"{whole.name} has {len(whole.pairs)} pairs, too few for {fold.folds} folds."
        )
    # A benchmark's own seed, so that ecssd:fold0of10-test is ecssd:fold0-test. A folder may move.
    order = splits.shuffled(
        (pair.name for pair in whole.pairs), seed=whole.name if whole.source.benchmark else "folds"
    )
    chosen = {order[i] for i in fold.positions(len(order))}
    pairs = [pair for pair in whole.pairs if pair.name in chosen]
    return PairSet(name, whole.source, pairs, len(fold.positions(whole.full_size)))


def _open_folder(name: str, path: Path) -> PairSet:
    if not path.exists():
        raise SetNotFoundError(
            f"{name} is neither a folder nor a benchmark. The benchmarks are "
            f"{', '.join(BENCHMARKS)}."
        )
    pairing = find_pairs(path if path.is_dir() else archives.unpack([path]))
    if not pairing.pairs:
        raise UserError(
            f"{name} holds no pairs. Put photos in images/ and masks of the same names in masks/."
            f"{listing(pairing.problems, most=5)}"
        )
    source = Source(pairing.pairs)
    if pairing.problems:
        raise_for_files(pairing.problems + unreadable(source, source.pairs))
    return PairSet(name, source, pairing.pairs, len(pairing.pairs))


def unreadable(source: Source, pairs: list[Pair]) -> list[str]:
    """What is wrong with each of `pairs` that cannot be used."""

    def problem(pair: Pair) -> str | None:
        try:
            source.read(pair)
        except UserError as error:
            return str(error)
        return None

    return list(filter(None, thread_map(problem, pairs)))
