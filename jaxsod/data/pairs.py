"""Finding image files, and matching each photo or map with its mask by name."""

import collections
import dataclasses
import functools
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from jaxsod.errors import UserError, listing
from jaxsod.images import EXTENSIONS

_PHOTO_WORDS = "image|img|im|photo|picture|jpegimage|rgb|input|original"
_MASK_WORDS = (
    "mask|gt|ground.?truth|label|annotation|alpha|matte|seg|segmentation|segmentationclass"
)
_MASK_SUFFIX = re.compile(rf"[-_. ]({_MASK_WORDS})$", re.IGNORECASE)
_KNOWN_SUFFIX = re.compile(rf"([-_. ]({_MASK_WORDS}|{_PHOTO_WORDS})|\.(jpe?g|png))$")
_LOSSY = (".jpg", ".jpeg")

Files = dict[str, list[Path]]  # by name: the path below a folder, without its extension


@dataclasses.dataclass(frozen=True, slots=True)
class Pair:
    name: str
    photo: Path
    mask: Path


@dataclasses.dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    problems: list[str]  # one line for each file left over


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_only_a_role(folder_name: str) -> bool:
    """Whether a name such as "masks" says what a folder holds but not which set."""
    return bool(re.fullmatch(rf"(({_MASK_WORDS})s?[-_ ]?)+", folder_name, re.IGNORECASE))


def list_images(folder: Path, skip: Path | None = None) -> Files:
    """Every image file below `folder`, sorted by name. `skip` is a resolved folder to pass by."""
    files, seen = collections.defaultdict(list), set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        seen.add(here)
        ancestors = {path.resolve() for path in here.parents if path in seen}
        if here.resolve() in {skip, *ancestors}:  # the latter is a link back up the tree
            folders.clear()
            continue
        folders[:] = [name for name in folders if not is_clutter(name)]
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in sorted(names):
            stem, _, extension = name.rpartition(".")
            if f".{extension.lower()}" in EXTENSIONS and stem and not is_clutter(name):
                files[prefix + stem].append(here / name)
    return dict(sorted(files.items()))


def lossless(paths: list[Path]) -> Path:
    """The real mask or map among files of one name: a JPEG beside a PNG is a stray copy."""
    candidates = [path for path in paths if path.suffix.lower() not in _LOSSY] or paths
    if len(candidates) > 1:
        raise UserError(f"These files have the same name; keep one of them:{listing(candidates)}")
    return candidates[0]


def match_names(wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """For each wanted name, the offered name that means the same image, if there is one."""
    matches: dict[str, str] = {}
    wanted, offered = list(wanted), list(offered)

    def match(wanted_key: Callable[[str], str], offered_key: Callable[[str], str]) -> None:
        taken = set(matches.values())
        left = _unique((name for name in wanted if name not in matches), wanted_key)
        right = _unique((name for name in offered if name not in taken), offered_key)
        matches.update((name, right[key]) for key, name in left.items() if key in right)

    for keys in ((str, str), (_fold, _fold), (_fold, _bare), (_bare, _fold), (_bare, _bare)):
        if len(matches) < len(wanted):
            match(*keys)
    if not matches:  # perhaps every file carries a method's name
        for key in (_fold, _bare):
            if suffix := _shared_suffix({key(name) for name in wanted}, map(_fold, offered)):
                match(key, lambda name: _fold(name).removesuffix(suffix))
                break
    return matches


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents apart


def _bare(name: str) -> str:
    return _KNOWN_SUFFIX.sub("", _fold(name))


def _unique(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    groups = collections.defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}


def _shared_suffix(stems: set[str], names: Iterable[str]) -> str | None:
    counts = collections.Counter(
        name[cut.start() :]
        for name in names
        for cut in re.finditer(r"[-_. ](?=[^/]*$)", name)
        if name[: cut.start()] in stems
    ).most_common(2)
    if len(counts) == 2 and counts[0][1] == counts[1][1]:
        raise UserError(
            f"Files end in both {counts[0][0]!r} and {counts[1][0]!r}, so it is unclear which to "
            "take. Put each kind in its own folder."
        )
    return counts[0][0] if counts else None


def pair_files(photos: Files, masks: Files) -> Pairing:
    matches, pairs, problems = match_names(photos, masks), [], []
    for name, paths in photos.items():
        if name not in matches:
            problems += [f"{path} has no mask" for path in paths]
        elif len(paths) > 1:
            problems.append(f"{' and '.join(map(str, paths))} would share one mask")
        else:
            pairs.append(Pair(name, paths[0], lossless(masks[matches[name]])))
    used = set(matches.values())
    problems += [f"{paths[0]} has no photo" for name, paths in masks.items() if name not in used]
    return Pairing(pairs, problems)


def find_pairs(folder: Path) -> Pairing:
    """Pairs in folders such as `images/` and `masks/`, or side by side in one folder."""
    return pair_files(*split_by_role(list_images(folder)))


def split_by_role(files: Files) -> tuple[Files, Files]:
    """Photos and masks, each named without the folder that gave its role."""
    wrapper = len(os.path.commonpath({name.rpartition("/")[0] for name in files} or {""}))
    files = {name[wrapper:].lstrip("/"): paths for name, paths in files.items()}
    groups = {name.partition("/")[0].lower() for name in files if "/" in name}
    if "train" in groups and groups & {"test", "val", "valid", "validation"}:
        raise UserError("This folder holds both training and test data: name one of its folders.")

    roles: dict[str | None, Files] = {"photo": {}, "mask": {}, None: {}}
    for name, paths in files.items():
        folder, _, stem = name.rpartition("/")
        role, prefix = _folder_role(folder)
        roles[role].setdefault(prefix + stem, []).extend(paths)
    if roles["mask"]:
        return roles["photo"] or roles[None], roles["mask"]
    return _side_by_side(files)


@functools.lru_cache(maxsize=1024)
def _folder_role(folder: str) -> tuple[str | None, str]:
    """The role that the first telling name in a path gives, and the path without that name."""
    parts = [f"{part}/" for part in folder.split("/") if part]
    for i, part in enumerate(parts):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part).lower()
        for role, names in (("mask", _MASK_WORDS), ("photo", _PHOTO_WORDS)):
            if re.search(rf"(?<![a-z])({names})s?(?![a-z])", words):
                return role, "".join(parts[:i] + parts[i + 1 :])
    return None, "".join(parts)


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
