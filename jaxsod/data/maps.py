"""Finding a method's map for each mask of a set."""

import collections
import contextlib
import filecmp
import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxsod import images
from jaxsod.data import benchmarks, catalogue, layout, names
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, listing
from jaxsod.images import folders
from jaxsod.images.evidence import is_inverted, often_inverted

_DEPTH = 3  # how far below a method's folder its sets may lie
_SAMPLE = 12  # maps that speak for the rest of their kind
_SAMPLE_PIXELS = 2**23  # after which large maps that look right have said enough

log = logging.getLogger(__name__)


def is_named_after(folder: Path, pairs: PairSet) -> bool:
    theirs, ours = folder.absolute().name, catalogue.short_name(pairs.name).partition(":")[0]
    key = benchmarks.tested(ours)
    is_same_benchmark = bool(key) and benchmarks.tested(theirs) == key
    return is_same_benchmark or benchmarks.squash(theirs) == benchmarks.squash(ours)


def is_of_a_set(folder: Path, sets: Sequence[PairSet]) -> bool:
    is_benchmarks = bool(benchmarks.tested(folder.absolute().name))
    return is_benchmarks or any(is_named_after(folder, pairs) for pairs in sets)


def folder_for(method: Path, pairs: PairSet, sets: Sequence[PairSet]) -> Path | None:
    """Where a method's maps of one set are. None if it keeps them by set, and lacks this one."""
    if not method.is_dir():
        raise UserError(f"{method} is not a folder of maps.")
    if is_named_after(method, pairs):
        return method
    for depth in range(1, _DEPTH + 1):
        inner = [f for f in folders.below(method, depth) if f != method and is_of_a_set(f, sets)]
        found = [folder for folder in inner if is_named_after(folder, pairs)]
        if len(found) > 1:
            raise UserError(f"Each of these could hold the maps of {pairs.name}:{listing(found)}")
        # A set's own groups may have such names too.
        if found or (inner and not any("/" in name for name in pairs.names)):
            return found[0] if found else None
    both_are_benchmarks = benchmarks.tested(method.absolute().name) and pairs.source.benchmark
    is_anothers = both_are_benchmarks or any(is_named_after(method, other) for other in sets)
    return None if is_anothers else method


def find_maps(folder: Path, pairs: PairSet) -> tuple[dict[str, Path], list[Path]]:
    """The maps by their masks' names, and the files that match no mask."""
    if not (files := layout.list_images(folder)):
        raise UserError(f"{folder} holds no maps: it has no image files.")
    matches = names.match(pairs.source.masks, files)
    if not matches:
        files = layout.unwrapped(files)
        matches = names.match(pairs.source.masks, files)
    used = {match.name for each in matches.values() for match in each}
    candidates = {
        name: {
            path: match.pattern + path.suffix.lower()
            for match in each
            for path in files[match.name]
        }
        for name, each in matches.items()
    }
    renamed_as_truth = (
        _says_truth(kind) and path.stem != pairs.source.masks[name].stem
        for name, each in candidates.items()
        for path, kind in each.items()
    )
    if any(len(each) > 1 for each in candidates.values()) or any(renamed_as_truth):
        candidates = _without_other_kinds(folder, candidates, pairs)
    maps = {name: next(iter(candidates[name])) for name in pairs.names if candidates.get(name)}
    return maps, [paths[0] for name, paths in files.items() if name not in used]


def check_not_inverted(maps: list[Path]) -> None:
    votes, pixels = [], 0
    for path in maps[:: max(len(maps) // _SAMPLE, 1)]:
        with contextlib.suppress(UserError):  # that map is reported when it is scored
            saliency = images.read_map(path)
            votes.append(is_inverted(saliency))
            pixels += saliency.size
        if len(votes) >= 2 and pixels >= _SAMPLE_PIXELS and not any(votes):
            break
    if often_inverted(votes):
        raise UserError(
            f"The maps in {maps[0].parent} are white along their borders and dark within. Pass "
            "--salient-in-maps=black to invert them, or --salient-in-maps=white if they are right."
        )


def _without_other_kinds(
    folder: Path, candidates: dict[str, dict[Path, str]], pairs: PairSet
) -> dict[str, dict[Path, str]]:
    """Passes over photos and ground truth that lie among the maps, and refuses any other choice."""
    kinds = collections.defaultdict(list)
    for name, each in candidates.items():
        for path, kind in each.items():
            kinds[kind].append((name, path))
    passed = {kind: what for kind in kinds if (what := _what_else(kind, kinds[kind], pairs))}
    for kind, what in passed.items():
        log.info("%s: passed over %s, as %s.", folder, kind, what)

    chosen = {}
    for name, each in candidates.items():
        left = [path for path, kind in each.items() if kind not in passed]
        if len(left) > 1 and len({path.stem for path in left}) == 1:
            left = layout.lossless(left)
        if len(left) > 1:
            raise UserError(
                f"It is unclear which of these is the map of {name}. Put each kind in a folder of "
                f"its own:{listing(left)}"
            )
        chosen[name] = {path: each[path] for path in left}
    return chosen


@functools.cache
def _says_truth(kind: str) -> bool:
    return names.has_word(names.TRUTH_WORDS, kind)


def _what_else(kind: str, files: list[tuple[str, Path]], pairs: PairSet) -> str | None:
    """What files of one kind are, if they are not maps."""
    sample = files[:_SAMPLE]
    pairs_of_files = [(path, pairs.source.masks[name]) for name, path in sample]
    # A perfect map is a copy of its mask too, but its name then has a method's.
    may_be_a_copy = kind.startswith("*.") or names.has_word(names.MASK_WORDS, kind)
    is_same = functools.partial(filecmp.cmp, shallow=False) if may_be_a_copy else Path.samefile
    if _says_truth(kind) or all(is_same(*both) for both in pairs_of_files):
        return "ground truth"
    return (
        "photos" if 2 * sum(images.is_in_colour(path) for _, path in sample) > len(sample) else None
    )
