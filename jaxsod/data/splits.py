"""Seeded splits. They rank items by a hash, so no library version or file order can move them."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable, Sequence

from jaxsod.data.benchmarks import Benchmark
from jaxsod.errors import UserError


@dataclasses.dataclass(frozen=True)
class Fold:
    number: int
    folds: int
    part: str  # "test" is the fold, and "train" all the others

    def positions(self, count: int) -> Sequence[int]:
        """Those that it takes among `count` shuffled pairs."""
        start, stop = ((self.number + i) * count // self.folds for i in (0, 1))
        return range(start, stop) if self.part == "test" else [*range(start), *range(stop, count)]


def parse_fold(name: str) -> tuple[str, Fold | None]:
    """Takes a suffix such as ":fold0of5-test" off the name of any set."""
    if not (match := re.fullmatch(r"(.+):fold(\d+)of(\d+)-(train|test)", name)):
        return name, None
    fold = Fold(int(match[2]), int(match[3]), match[4])
    if fold.folds < 2 or fold.number >= fold.folds:
        raise UserError(f"There is no {name}. Folds count from 0, and there must be at least 2.")
    return match[1], fold


def without_fold(name: str) -> str:
    """The set that `name` is a fold of, or `name` itself."""
    return re.sub(r":fold\d+(of\d+)?-(train|test)$", "", name)


def shuffled(keys: Iterable[str], seed: str) -> list[str]:
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed}/{key}".encode()).digest())


def split_range(benchmark: Benchmark, split: str, count: int) -> Sequence[int]:
    """The positions that `split` takes among `count` shuffled pairs."""
    fold = re.fullmatch(r"fold(\d+)-(train|test)", split)
    if fold and int(fold[1]) < benchmark.folds:
        return Fold(int(fold[1]), benchmark.folds, fold[2]).positions(count)
    if benchmark.train_size and split in ("train", "test"):
        cut = round(count * benchmark.train_size / benchmark.size)
        return range(cut) if split == "train" else range(cut, count)

    choices = "It has none."
    if benchmark.folds:
        choices = f"Use foldN-train or foldN-test, with N from 0 to {benchmark.folds - 1}."
    elif benchmark.train_size:
        choices = "Use train or test."
    raise UserError(f"{benchmark.title} has no split {split!r}. {choices}")
