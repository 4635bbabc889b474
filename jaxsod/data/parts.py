"""Telling a folder that holds several sets, such as `train/` and `test/`, from one with groups."""

import collections
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from jaxsod.data import benchmarks, layout, names
from jaxsod.data.layout import Files

_SPLITS = {
    "train": "train|training|trainval|tr",
    "test": "test|testing|te|ts",
    "validation": "val|valid|validation|vd|dev|eval|evaluation|hold.?out",
}


def sets_in(files: Files) -> list[str]:
    """The name to give for each set among `files`, or nothing if they are all one set."""
    parts: dict[tuple[str, ...], Files] = collections.defaultdict(dict)
    files = layout.unwrapped(files)
    for name, paths in files.items():
        parts[_key(layout.folder_of(name))][name] = paths
    folders = {part for name in files for part in layout.folder_of(name).split("/")}
    # One folder called "train" or "test_tube" may be a class of objects.
    several = len({tags for folder in folders if (tags := _tags(folder))}) > 1
    root = _common_folder(paths[0] for paths in files.values()) if files else Path()
    several = several or names.has_word("datasets|sets|benchmarks", root.absolute().name)
    if len(parts) == 1 or not (several or any(map(_is_surely_a_set, folders))):
        return []
    with_masks = [part for part in parts.values() if _has_masks(part)]
    if len(with_masks) == 1 and len(parts) == 2 and not _by_role(with_masks[0])[0]:
        return []  # only the photos' folder, or only the masks', is named after the set
    return [_name(part, [p for p in parts.values() if p is not part]) for part in with_masks]


@functools.lru_cache(maxsize=1024)
def _key(folder: str) -> tuple[str, ...]:
    """A path up to its last name of a set or a split, without names such as "images"."""
    key: list[str] = []
    rest: list[str] = []
    for part in filter(None, folder.split("/")):
        if tags := _tags(part):
            key, rest = [*key, *rest, *tags], []
        elif not layout.role_of(part):
            rest.append(part)
    return tuple(dict.fromkeys(key or rest[:1]))


def _tags(folder: str) -> tuple[str, ...]:
    if benchmark := benchmarks.named(folder) or benchmarks.named(layout.without_roles(folder)):
        return (benchmark,)
    return tuple(
        split + found[3]
        for split, words in _SPLITS.items()
        if (
            found := re.search(
                rf"(?<![a-z])({words})(set|data)?(\d*)(?![a-z])", names.spaced(folder)
            )
        )
    )


def _is_surely_a_set(folder: str) -> bool:
    rest = layout.without_roles(folder)
    held_out = rf"({_SPLITS['test']}|{_SPLITS['validation']})[-_ ]?(set|data)?\d*"
    return bool(benchmarks.named(rest) or re.fullmatch(held_out, rest))


def _by_role(part: Files) -> tuple[list[Path], list[Path]]:
    """Its photos and its masks, as far as their folders tell."""
    roles: dict[layout.Role | None, list[Path]] = collections.defaultdict(list)
    for name, paths in part.items():
        roles[layout.folder_role(layout.folder_of(name))[0]] += paths
    return roles["photo"] or roles[None], roles["mask"]


def _has_masks(part: Files) -> bool:
    if _by_role(part)[1]:
        return True
    photos, masks = layout.split_by_role(part)
    if photos:
        return bool(masks)
    is_named_photos = layout.folder_role(layout.wrapper(part))[0] == "photo"
    return not is_named_photos and any(
        p.suffix.lower() == ".png" for ps in masks.values() for p in ps
    )


def _name(part: Files, others: list[Files]) -> str:
    root = _common_folder(path for paths in part.values() for path in paths)
    theirs = {paths[0].parent for other in others for paths in other.values()}
    photos, masks = _by_role(part)
    if photos and masks and any(folder.is_relative_to(root) for folder in theirs):
        return f"{_common_folder(photos)}+{_common_folder(masks)}"
    return str(root if root.is_absolute() or len(root.parts) > 1 else f".{os.sep}{root}")


def _common_folder(paths: Iterable[Path]) -> Path:
    return Path(os.path.commonpath({path.parent for path in paths}))
