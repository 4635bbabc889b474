"""Seeded splits. They rank items by a hash, so no library version or file order can move them."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from jaxsod.data.benchmarks import Benchmark
from jaxsod.errors import UserError


def shuffled(keys: Iterable[str], seed: str) -> list[str]:
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed}/{key}".encode()).digest())


def split_range(benchmark: Benchmark, split: str, count: int) -> Sequence[int]:
    """The positions that `split` takes among `count` shuffled pairs."""
    fold = re.fullmatch(r"fold(\d+)-(train|test)", split)
    if fold and int(fold[1]) < benchmark.folds:
        start, stop = ((int(fold[1]) + i) * count // benchmark.folds for i in (0, 1))
        return range(start, stop) if fold[2] == "test" else [*range(start), *range(stop, count)]
    if benchmark.train_size and split in ("train", "test"):
        cut = round(count * benchmark.train_size / benchmark.size)
        return range(cut) if split == "train" else range(cut, count)

    choices = "It has none."
    if benchmark.folds:
        choices = f"Use foldN-train or foldN-test, with N from 0 to {benchmark.folds - 1}."
    elif benchmark.train_size:
        choices = "Use train or test."
    raise UserError(f"{benchmark.title} has no split {split!r}. {choices}")
