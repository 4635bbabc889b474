"""Seeded splits. They rank items by a hash, so no library version or file order can move them."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence

from jaxsod.data.benchmarks import BENCHMARKS, Benchmark
from jaxsod.errors import UserError

# "test" is the fold, and "train" all the others. A benchmark may have a usual number of folds.
_FOLD = re.compile(r"fold(?P<number>\d+)(of(?P<folds>\d+))?-(?P<part>train|test)")


def parse(name: str) -> tuple[str, str]:
    """The set that `name` is a part of and that part's name, or `name` itself and nothing."""
    whole, _, split = name.rpartition(":")
    is_split = whole in (*BENCHMARKS, "scenes") or (whole and _FOLD.fullmatch(split))
    return (whole, split) if is_split else (name, "")


def without_fold(name: str) -> str:
    whole, split = parse(name)
    return whole if _FOLD.fullmatch(split) else name


def shuffled(keys: Iterable[str], seed: str) -> list[str]:
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed}/{key}".encode()).digest())


def positions(split: str, benchmark: Benchmark | None) -> Callable[[int], Sequence[int]]:
    """A function that gives the positions that `split` takes among so many shuffled pairs."""
    usual_folds = benchmark.folds if benchmark else 0
    if (fold := _FOLD.fullmatch(split)) and (fold["folds"] or int(fold["number"]) < usual_folds):
        number, folds = int(fold["number"]), int(fold["folds"] or usual_folds)
        if folds < 2 or number >= folds:
            raise UserError(
                f"There is no {split}. Folds count from 0, and there must be 2 or more."
            )
        return lambda count: _fold(number, folds, fold["part"], count)
    if benchmark and benchmark.train_size and split in ("train", "test"):
        return lambda count: _cut(benchmark, split, count)

    choices = "Name any fold as in fold0of5-test."
    if usual_folds:
        choices = f"Use foldN-train or foldN-test, with N from 0 to {usual_folds - 1}."
    elif benchmark and benchmark.train_size:
        choices = "Use train or test."
    raise UserError(f"{benchmark.title if benchmark else 'It'} has no split {split!r}. {choices}")


def _fold(number: int, folds: int, part: str, count: int) -> Sequence[int]:
    start, stop = ((number + i) * count // folds for i in (0, 1))
    return range(start, stop) if part == "test" else [*range(start), *range(stop, count)]


def _cut(benchmark: Benchmark, part: str, count: int) -> Sequence[int]:
    cut = round(count * benchmark.train_size / benchmark.size)
    return range(cut) if part == "train" else range(cut, count)
