"""Finding a benchmark on disk, as a folder or an archive, or else downloading it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from jaxsod.data import archives
from jaxsod.data.benchmarks import BENCHMARKS, Benchmark
from jaxsod.data.pairs import Pairing, find_pairs, is_clutter, list_images, pair_files
from jaxsod.errors import UserError
from jaxsod.files import cache_dir

_DEPTH = 3  # how far below the data folder a benchmark may lie


class SetNotFoundError(UserError):
    pass


def locate(benchmark: Benchmark, data_dir: Path | None, download: bool) -> Pairing:
    downloads = cache_dir() / "downloads" / benchmark.title
    for root in filter(None, (data_dir, downloads)):
        for pairing in _copies(benchmark, root):
            if pairing.pairs:
                return pairing

    problem = f"{benchmark.title} was not found" + (f" in {data_dir}." if data_dir else ".")
    if download and benchmark.archives:
        try:
            files = [archives.download(archive, downloads) for archive in benchmark.archives]
            return _read(benchmark, archives.unpack(files))
        except UserError as error:
            problem += f" {error}"
    fetch = benchmark.by_hand or f"Fetch {' and '.join(a.url for a in benchmark.archives)}"
    raise SetNotFoundError(
        f"{problem}\n{fetch}. Put it in {data_dir or 'a folder named with --data-dir'}, as a "
        f"zip file or unpacked, with the photos in {benchmark.photos}/ and the masks in "
        f"{benchmark.masks}/."
    )


def _copies(benchmark: Benchmark, root: Path) -> Iterator[Pairing]:
    """Whatever under `root` may be the benchmark, the likeliest first."""
    if _is_official(benchmark, root):
        yield _read(benchmark, root)
    folders = list(_folders(root, _DEPTH)) if root.is_dir() else []
    named = [folder for folder in folders if _is_named(benchmark, folder.absolute().name)]
    for folder in named:
        # A folder called "SOD" is often a collection of all the sets.
        inside = [child.name for child in _folders(folder, _DEPTH) if child != folder]
        if not any(_is_named(other, name) for other in BENCHMARKS.values() for name in inside):
            yield _read(benchmark, folder)
    for folder in folders:
        official = [folder / archive.name for archive in benchmark.archives]
        # Many things are called "images.zip", so look only near the top or under the set's name.
        if official and all(path.is_file() for path in official):
            if folder == root or folder in named or _is_named(benchmark, official[0].stem):
                yield _read(benchmark, archives.unpack(official))
            continue
        for name in sorted(os.listdir(folder)):  # noqa: PTH208
            if name.endswith(archives.SUFFIXES) and _is_named(benchmark, name.partition(".")[0]):
                yield _read(benchmark, archives.unpack([folder / name]))


def _folders(root: Path, depth: int) -> Iterator[Path]:
    if os.access(root, os.R_OK | os.X_OK):
        yield root
        if depth:
            with os.scandir(root) as entries:
                names = [e.name for e in entries if e.is_dir() and not is_clutter(e.name)]
            for name in sorted(names):
                yield from _folders(root / name, depth - 1)


def _is_named(benchmark: Benchmark, name: str) -> bool:
    def squash(text: str) -> str:
        return re.sub(r"[^a-z0-9]", "", text.lower())

    return squash(name) in map(squash, (benchmark.title, *benchmark.aliases))


def _is_official(benchmark: Benchmark, folder: Path) -> bool:
    return (folder / benchmark.photos).is_dir() and (folder / benchmark.masks).is_dir()


def _read(benchmark: Benchmark, folder: Path) -> Pairing:
    base = next((f for f in _folders(folder, 1) if _is_official(benchmark, f)), None)
    if base is None:
        pairing = find_pairs(folder)  # a repack
    elif benchmark.photos == benchmark.masks:
        pairing = find_pairs(base / benchmark.photos)
    else:
        pairing = pair_files(*(list_images(base / f) for f in (benchmark.photos, benchmark.masks)))
    if len(pairing.pairs) > benchmark.size:
        raise UserError(
            f"{folder} holds {len(pairing.pairs):,} pairs, but {benchmark.title} has only "
            f"{benchmark.size:,}. Remove the others, or name the folder by its path."
        )
    return pairing
