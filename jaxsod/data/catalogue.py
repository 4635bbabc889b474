"""What the name of a set means. It means the same in every command and config."""

import dataclasses
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from jaxsod.data import archives, layout, parts, scenes, splits
from jaxsod.data.benchmarks import BENCHMARKS
from jaxsod.data.layout import Contents
from jaxsod.data.locate import SetNotFoundError, locate
from jaxsod.data.sets import PairSet, Source
from jaxsod.errors import UserError, listing, raise_for_files

log = logging.getLogger(__name__)


class SeveralSetsError(UserError):
    def __init__(self, name: str, sets: list[str]) -> None:
        super().__init__(
            f"{name} holds several sets, such as training and test data. Give one:{listing(sets)}"
        )
        self.sets = sets


@dataclasses.dataclass(frozen=True)
class Catalogue:
    data_dir: Path | None = None  # where the benchmarks are
    salient: str | None = None  # what the masks in the user's own folders mean
    download: bool = False
    masks_suffice: bool = False  # for scoring maps, which needs no photos

    def open(self, name: str) -> PairSet:
        """A benchmark, a folder or archive of pairs, PHOTOS+MASKS, or a split of one of those."""
        whole, split = splits.parse(name)
        key = whole if whole in BENCHMARKS else None
        if whole == "scenes":
            return self._open_scenes(name, split)
        if not split:
            return self._open_benchmark(key) if key else self._open_folder(name)

        positions = splits.positions(split, BENCHMARKS[key] if key else None)
        pairs = self.open(whole)
        # A benchmark's own seed, so that ecssd:fold0of10-test is ecssd:fold0-test. Folders move.
        order = splits.shuffled(pairs.names, seed=whole if pairs.source.benchmark else "folds")
        chosen = {order[i] for i in positions(len(order))}
        if not chosen:
            raise SetNotFoundError(f"{whole} has {len(order)} pairs, too few for {split}.")
        part = pairs.keeping(image in chosen for image in pairs.names)
        return dataclasses.replace(part, name=name, full_size=len(positions(pairs.full_size)))

    def open_each(self, names: Iterable[str]) -> list[PairSet]:
        """Like `open`, but a folder that holds several sets gives them all."""
        sets = []
        for name in names:
            try:
                sets.append(self.open(name))
            except SeveralSetsError as several:
                if splits.parse(name)[1]:
                    raise
                sets += map(self.open, several.sets)
        return list({pairs.name: pairs for pairs in sets}.values())

    def open_present(self, names: Iterable[str]) -> list[PairSet]:
        """Those that are on disk. It names the others, and downloads nothing."""
        found, absent = [], []
        for name in names:
            try:
                found += dataclasses.replace(self, download=False).open_each([name])
            except SetNotFoundError:
                absent.append(name)
        if absent:
            place = f" in {self.data_dir}" if self.data_dir else ""
            log.warning("Test sets not found%s: %s.", place, ", ".join(absent))
        return found

    def _open_benchmark(self, key: str) -> PairSet:
        benchmark = BENCHMARKS[key]
        if Path(key).is_dir():
            log.info("%s means the benchmark. The folder of that name is ./%s.", key, key)
        found = locate(key, self.data_dir, self.download, self.masks_suffice)
        if found.photos and found.problems and len(found.masks) < benchmark.size:
            log.warning("Left out of %s:%s", benchmark.title, listing(found.problems, most=10))
        source = Source(found.photos, found.masks, benchmark)
        if self.salient and not _is_clear(source):  # a repack, saved in some other way
            source = Source(found.photos, found.masks, benchmark, self.salient)
        return PairSet(key, source, list(source.masks), benchmark.size)

    def _open_scenes(self, name: str, split: str | None) -> PairSet:
        if split not in scenes.SPLITS:
            raise UserError("The generated scenes are scenes:train and scenes:test.")
        pairs = dataclasses.replace(self, salient=None).open(str(scenes.scene_folder(split)))
        digests, pairs.source.fingerprint = scenes.identity(split)
        pairs.source.photo_digests = dict(zip(pairs.names, digests, strict=True))
        return dataclasses.replace(pairs, name=name)

    def _open_folder(self, name: str) -> PairSet:
        found = _contents(name)
        if self.masks_suffice and not found.masks:
            raise UserError(f"{name} holds no masks.{listing(found.problems, most=5)}")
        if not self.masks_suffice and not found.photos:
            raise UserError(
                f"{name} holds no pairs. Put photos in images/ and masks of the same names in "
                f"masks/, or name the two folders as PHOTOS+MASKS.{listing(found.problems, most=5)}"
            )
        source = Source(found.photos, found.masks, salient=self.salient)
        if found.problems and not self.masks_suffice:
            raise_for_files(found.problems + source.unreadable(source.photos))
        if groups := sorted({image.partition("/")[0] for image in found.masks if "/" in image}):
            shown = ", ".join(groups[:5]) + ", ..." * (len(groups) > 5)
            log.info("%s is taken as one set, with the groups %s.", name, shown)
        return PairSet(name, source, list(source.masks), len(source.masks))


def data_folder(given: str | os.PathLike[str] | None) -> Path | None:
    """Where the benchmarks are, for callers that have no --data-dir."""
    if not (given := given or os.environ.get("JAXSOD_DATA")):
        return None
    if not (folder := Path(given).expanduser()).is_dir():
        raise UserError(f"{given} is not a folder.")
    return folder


def members(names: str) -> list[str]:
    """The sets in a list with commas between. A path that has a comma stays whole."""
    try:
        folders_of(names)
    except SetNotFoundError:
        return list(dict.fromkeys(name.strip() for name in names.split(",") if name.strip()))
    return [names]


def is_built_in(name: str) -> bool:
    return name.partition(":")[0] in (*BENCHMARKS, "scenes")


def folders_of(name: str) -> list[Path]:
    """The path that a user's set is named by, or its photos' and its masks'."""
    name = splits.parse(name)[0]
    readings = [[name]] + [[name[:i], name[i + 1 :]] for i, c in enumerate(name) if c == "+"]
    for reading in readings:
        paths = [Path(part).expanduser() for part in reading if part]
        if len(paths) == len(reading) and all(path.exists() for path in paths):
            return paths
    raise SetNotFoundError(
        f"{name} is neither a folder nor a benchmark. The benchmarks are {', '.join(BENCHMARKS)}."
    )


def short_name(name: str) -> str:
    """For a table or a folder: the set's own name, without its path."""
    if is_built_in(name):
        return name
    whole, split = splits.parse(name)
    folder = folders_of(whole)[0].resolve()
    is_only_a_role = not layout.without_roles(folder.name)
    return (folder.parent.name if is_only_a_role else folder.name) + f":{split}" * bool(split)


def _contents(name: str) -> Contents:
    folders = [path if path.is_dir() else archives.unpack([path]) for path in folders_of(name)]
    files = [layout.list_images(folder) for folder in folders]
    sets = parts.sets_in(files[-1])
    if len(files) == 2:
        if sets:
            inner = [Path(part).relative_to(folders[1]) for part in sets]
            raise SeveralSetsError(name, [f"{folders[0] / p}+{folders[1] / p}" for p in inner])
        return layout.pair_up(*files)
    if len(sets) > 1 or (sets and folders_of(sets[0]) == folders):
        raise SeveralSetsError(name, sets)
    if sets:
        log.info("%s has masks only for %s, so that is the set.", name, sets[0])
        return _contents(sets[0])
    return layout.pair_up(*layout.split_by_role(files[0]))


def _is_clear(source: Source) -> bool:
    try:
        source.reader.summary()
    except UserError:
        return False
    return True
