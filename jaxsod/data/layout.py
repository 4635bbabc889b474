"""Which files of one set are its photos and which its masks, and how they pair up."""

import collections
import dataclasses
import functools
import os
import re
from pathlib import Path
from typing import Literal

from jaxsod.data import names
from jaxsod.errors import UserError, listing
from jaxsod.images import folders

Files = dict[str, list[Path]]  # by name: the path below a folder, without its extension
Role = Literal["photo", "mask", "other"]

_MASK_SUFFIX = re.compile(rf"[-_. ]({names.MASK_WORDS})$", re.IGNORECASE)
_OTHER_WORDS = "edge|contour|instance|depth|scribble|trimap"  # what some sets also annotate
_LOSSY = (".jpg", ".jpeg")


@dataclasses.dataclass(frozen=True)
class Contents:
    """By name: the photo's for a pair, and its own for a mask that has no photo."""

    photos: dict[str, Path]
    masks: dict[str, Path]
    problems: list[str]  # one line for each file left over

    def paired(self) -> Contents:
        return dataclasses.replace(self, masks={name: self.masks[name] for name in self.photos})


def list_images(folder: Path) -> Files:
    """Every image below `folder`, sorted by name. NumPy files count where no image lies beside."""
    files, arrays = collections.defaultdict(list), {}
    for name, path in folders.walk(folder):
        if folders.has_image_extension(name):
            files[name.rpartition(".")[0]].append(path)
        elif name.lower().endswith(".npy"):
            arrays[name.rpartition(".")[0]] = [path]
    if arrays:
        taken = {folder_of(name) for name in files}
        files.update(
            {name: paths for name, paths in arrays.items() if folder_of(name) not in taken}
        )
    return dict(sorted(files.items()))


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def wrapper(files: Files) -> str:
    """The folders that all the files lie in."""
    return os.path.commonpath({folder_of(name) for name in files} or {""}).replace(os.sep, "/")


def unwrapped(files: Files) -> Files:
    length = len(wrapper(files))
    return {name[length:].lstrip("/"): paths for name, paths in files.items()}


def lossless(paths: list[Path]) -> list[Path]:
    """Among files of one name, a JPEG beside a PNG is a stray copy."""
    return [path for path in paths if path.suffix.lower() not in _LOSSY] or paths


def pair_up(photos: Files, masks: Files) -> Contents:
    matches = names.match(photos, masks)
    if not matches:  # as in train/ beside train_masks/
        inner = unwrapped(photos), unwrapped(masks)
        if matches := names.match(*inner):
            photos, masks = inner
    paired: dict[str, Path] = {}
    all_masks, problems = {}, []
    for name, paths in photos.items():
        if name not in matches:
            problems += [f"{path} has no mask" for path in paths]
            continue
        all_masks[name] = _only([f for match in matches[name] for f in lossless(masks[match.name])])
        if len(paths) > 1:
            problems.append(f"{' and '.join(map(str, paths))} would share one mask")
        else:
            paired[name] = paths[0]
    used = {match.name for each in matches.values() for match in each}
    for name, paths in masks.items():
        if name not in used:
            all_masks[name] = _only(lossless(paths))
            problems.append(f"{paths[0]} has no photo")
    return Contents(paired, all_masks, problems)


def split_by_role(files: Files) -> tuple[Files, Files]:
    """Photos and masks, each named without the folder that gave its role.

    They lie in folders such as `images/` and `masks/`, or side by side. Otherwise all are masks.
    """
    files = unwrapped(files)
    roles: dict[Role | None, Files] = collections.defaultdict(dict)
    for name, paths in files.items():
        folder, _, stem = name.rpartition("/")
        role, prefix = folder_role(folder)
        roles[role].setdefault(prefix + stem, []).extend(paths)
    if roles["mask"]:
        return roles["photo"] or roles[None], roles["mask"]
    photos, masks = _side_by_side(files)
    return (photos, masks) if 4 * len(masks) >= len(photos) or roles["photo"] else ({}, files)


@functools.lru_cache(maxsize=1024)
def folder_role(folder: str) -> tuple[Role | None, str]:
    """The role that the first telling name in a path gives, and the path without that name."""
    parts = [f"{part}/" for part in folder.split("/") if part]
    for i, part in enumerate(parts):
        if role := role_of(part[:-1]):
            return role, "".join(parts[:i] + parts[i + 1 :])
    return None, "".join(parts)


def role_of(folder_name: str) -> Role | None:
    if names.has_word(_OTHER_WORDS, folder_name) and not without_roles(folder_name, _OTHER_WORDS):
        return "other"
    if names.has_word(names.MASK_WORDS, folder_name):
        return "mask"
    return "photo" if names.has_word(names.PHOTO_WORDS, folder_name) else None


def without_roles(folder_name: str, more_words: str = "") -> str:
    """What a name such as "DUTS-TE-Mask" says besides what the folder holds."""
    words = "|".join(filter(None, (names.MASK_WORDS, names.PHOTO_WORDS, more_words)))
    return re.sub(rf"(?<![a-z])({words})s?(?![a-z])", "", names.spaced(folder_name)).strip("-_. ")


def _side_by_side(files: Files) -> tuple[Files, Files]:
    """A mask is `a_mask.png`, or `a.png` beside `a.jpg`."""
    photos: Files = {}
    masks: Files = {}
    for name, paths in files.items():
        pngs = [path for path in paths if path.suffix.lower() == ".png"]
        others = [path for path in paths if path not in pngs]
        if _MASK_SUFFIX.search(name) and not (
            pngs and others and _MASK_SUFFIX.sub("", name) not in files
        ):
            masks[name] = paths
        elif pngs and others:
            photos[name], masks[name] = others, pngs
        else:
            photos[name] = paths
    return photos, masks


def _only(masks: list[Path]) -> Path:
    if len(masks) > 1:
        raise UserError(
            f"Each of these could be the mask of one photo:{listing(masks)}\nKeep one kind in a "
            "folder. A set's two folders can be named apart, as in PHOTOS+MASKS."
        )
    return masks[0]
