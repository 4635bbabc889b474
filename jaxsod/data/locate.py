"""Finding a benchmark on disk, as a folder or an archive, or else downloading it."""

import os
from collections.abc import Iterator
from pathlib import Path

from jaxsod.data import archives, benchmarks, layout, parts
from jaxsod.data.benchmarks import BENCHMARKS, Benchmark
from jaxsod.data.layout import Contents
from jaxsod.errors import UserError, listing
from jaxsod.files import cache_dir
from jaxsod.images.folders import below

_DEPTH = 4  # how far below the data folder a benchmark may lie


class SetNotFoundError(UserError):
    pass


def locate(key: str, data_dir: Path | None, download: bool, masks_suffice: bool) -> Contents:
    benchmark = BENCHMARKS[key]
    downloads = cache_dir() / "downloads" / benchmark.title
    for root in filter(None, (data_dir, downloads)):
        for search in (_in_folders, _in_archives):
            if found := _the_copy(benchmark, list(search(key, root)), masks_suffice):
                return found

    problem = f"{benchmark.title} was not found" + (f" in {data_dir}." if data_dir else ".")
    if download and benchmark.archives:
        try:
            files = [archives.download(archive, downloads) for archive in benchmark.archives]
            if found := _the_copy(benchmark, list(_unpacked(key, files)), masks_suffice):
                return found
        except UserError as error:
            problem += f" {error}"
    fetch = benchmark.by_hand or f"Fetch {' and '.join(a.url for a in benchmark.archives)}"
    raise SetNotFoundError(
        f"{problem}\n{fetch}. Put it in {data_dir or 'a folder named with --data-dir'}, as a "
        f"zip file or unpacked, with the photos in {benchmark.photos}/ and the masks in "
        f"{benchmark.masks}/."
    )


def _the_copy(benchmark: Benchmark, copies: list[Contents], masks_suffice: bool) -> Contents | None:
    """Refuses to choose between copies that differ."""

    def sizes(copy: Contents) -> list[tuple[str, int]]:
        return [(path.stem, path.stat().st_size) for path in copy.masks.values()]

    with_photos = [copy.paired() for copy in copies if copy.photos]
    if not (usable := with_photos or [copy for copy in copies if copy.masks and masks_suffice]):
        return None
    places = [os.path.commonpath({path.parent for path in copy.masks.values()}) for copy in usable]
    if len(set(places)) > 1 and any(sizes(copy) != sizes(usable[0]) for copy in usable[1:]):
        raise UserError(
            f"There are different copies of {benchmark.title}, with their masks in:"
            f"{listing(places)}\nGive a --data-dir that holds only one."
        )
    if len(usable[0].masks) > benchmark.size:
        raise UserError(
            f"{places[0]} holds {len(usable[0].masks):,} masks, but {benchmark.title} has only "
            f"{benchmark.size:,}. Remove the others, or name the folder by its path."
        )
    return usable[0]


def _in_folders(key: str, root: Path) -> Iterator[Contents]:
    """Official layouts wherever they lie, and repacks in folders named after the set."""
    folders = list(below(root, _DEPTH))
    official = [base for base in folders if _is_official(key, base, root)]
    yield from (_read_official(BENCHMARKS[key], base, root) for base in official)
    named = [folder for folder in folders if benchmarks.named(folder.absolute().name) == key]
    for folder in named:
        # A folder called "SOD" is often a collection of all the sets.
        inside = [child for child in below(folder, _DEPTH) if child != folder]
        is_wrapper = any(benchmarks.named(child.name) for child in inside)
        masks = [base / BENCHMARKS[key].masks for base in official]
        if not is_wrapper and not any(path.is_relative_to(folder) for path in masks):
            yield _read_repack(folder, root)


def _in_archives(key: str, root: Path) -> Iterator[Contents]:
    def is_named(name: str) -> bool:
        return benchmarks.named(name.partition(".")[0]) == key

    shared_archives = BENCHMARKS[key].collections
    for folder in below(root, _DEPTH):
        official = [folder / archive.name for archive in BENCHMARKS[key].archives]
        # Many things are called "images.zip", so look only near the top or under the set's name.
        if official and all(path.is_file() for path in official):
            stem = layout.without_roles(official[0].stem)
            if folder == root or is_named(folder.name) or is_named(stem):
                yield from _unpacked(key, official)
            continue
        for name in sorted(os.listdir(folder)):  # noqa: PTH208
            if name.endswith(archives.SUFFIXES) and is_named(name):
                yield from _unpacked(key, [folder / name])
            elif name.endswith(archives.SUFFIXES) and name.partition(".")[0] in shared_archives:
                yield from _in_folders(key, archives.unpack([folder / name]))


def _unpacked(key: str, files: list[Path]) -> Iterator[Contents]:
    folder = archives.unpack(files)
    yield from list(_in_folders(key, folder)) or [_read_repack(folder, folder)]


def _is_official(key: str, base: Path, root: Path) -> bool:
    """Whether the masks' folder is in `base`, and that is not some other benchmark's folder."""
    owners = [owner for part in base.relative_to(root).parts if (owner := benchmarks.named(part))]
    is_anothers = bool(owners) and owners[-1] not in (key, "sod")
    masks = base / BENCHMARKS[key].masks
    return masks.is_dir() and not (masks / masks.name).is_dir() and not is_anothers


def _read_official(benchmark: Benchmark, base: Path, root: Path) -> Contents:
    masks = layout.list_images(base / benchmark.masks)
    if benchmark.photos == benchmark.masks:
        return layout.pair_up(*layout.split_by_role(masks))
    # An archive that was unpacked into a folder of its own name has its contents further down.
    for parent in (base, *base.parents)[:3]:
        if (photos := parent / benchmark.photos).is_dir() and parent.is_relative_to(root):
            while (photos / photos.name).is_dir():
                photos /= photos.name
            return layout.pair_up(layout.list_images(photos), masks)
    is_own = benchmarks.named(base.absolute().name) == benchmarks.named(benchmark.title)
    return _read_repack(base, root) if is_own else layout.pair_up({}, masks)


def _read_repack(folder: Path, root: Path) -> Contents:
    files = layout.list_images(folder)
    if sets := parts.sets_in(files):
        raise UserError(f"{folder} holds several sets. Give one by its path:{listing(sets)}")
    photos, masks = layout.split_by_role(files)
    place = (root.absolute().name, *folder.relative_to(root).parts, layout.wrapper(files))
    are_masks = photos or any(layout.folder_role(part)[0] == "mask" for part in place)
    # Methods' maps are also kept in folders named after the set.
    return layout.pair_up(photos, masks if are_masks else {})
