"""From the values of `--maps` to each method's maps of each set."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxsod import images
from jaxsod.data import maps
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, listing
from jaxsod.evaluation.results import distinct_names

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Maps:
    """One method's maps of one set."""

    method: str
    set_name: str
    folder: Path
    files: dict[str, str]  # by their masks' names. As paths, ten methods' would take 30 MB
    inverted: bool

    def read(self, name: str) -> images.Grey:
        saliency = images.read_map(self.files[name])
        return ~saliency if self.inverted else saliency


def find_methods(
    given: Sequence[str], sets: Sequence[PairSet], allow_missing: bool, salient: str | None
) -> list[Maps]:
    """In the order given. Whatever can be refused is, before any scoring."""
    found: dict[tuple[str, str], Maps] = {}
    for method, home in _named(given, sets):
        of_sets = list(_of_each_set(home, sets, allow_missing))
        if not of_sets:
            names = ", ".join(pairs.name for pairs in sets)
            raise UserError(f"{home} has no map for any mask of {names}. Do the names match?")
        for pairs, folder, files in of_sets:
            if rival := found.get((method, pairs.name)):
                raise UserError(
                    f"{rival.folder} and {folder} would both be {method} on {pairs.name}. Give "
                    "each once, or name them as NAME=DIR."
                )
            if not salient:
                maps.check_not_inverted(list(files.values()))
            paths = {name: str(path) for name, path in files.items()}
            found[method, pairs.name] = Maps(method, pairs.name, folder, paths, salient == "black")
    for pairs in sets:
        lacking = {method for method, _ in found if (method, pairs.name) not in found}
        if lacking:
            log.warning("No maps of %s from %s.", pairs.name, ", ".join(sorted(lacking)))
    return list(found.values())


def _named(given: Sequence[str], sets: Sequence[PairSet]) -> list[tuple[str, Path]]:
    """A method takes the name before `=`, or else that of its folder, but never a set's."""
    parsed = []
    for text in given:
        name, _, path = text.partition("=")
        is_named = name and path and not Path(text).exists()
        parsed.append((name, Path(path).expanduser()) if is_named else ("", Path(text)))
    homes = [
        folder.resolve().parent if maps.is_of_a_set(folder, sets) else folder
        for name, folder in parsed
        if not name
    ]
    names = iter(distinct_names(homes))
    return [(name or next(names), folder) for name, folder in parsed]


def _of_each_set(
    home: Path, sets: Sequence[PairSet], allow_missing: bool
) -> Iterator[tuple[PairSet, Path, dict[str, Path]]]:
    for pairs in sets:
        if not (folder := maps.folder_for(home, pairs, sets)):
            continue
        files, extra = maps.find_maps(folder, pairs)
        if not files and len(sets) > 1 and not maps.is_named_after(folder, pairs):
            continue  # they are another set's
        missing = [name for name in pairs.names if name not in files]
        if missing and not (allow_missing and files):
            advice = "Pass --allow-missing to score the rest." if files else "Do the names match?"
            raise UserError(
                f"{folder} has no map for {len(missing):,} of {len(pairs.names):,} masks:"
                f"{listing(missing)}\n{advice}"
            )
        if missing:
            log.warning("Partial result. %s has no map for:%s", folder, listing(missing, most=10))
        if extra:
            log.warning(
                "%s has %d maps with no mask in %s:%s",
                *(folder, len(extra), pairs.name, listing(extra, most=5)),
            )
        yield pairs, folder, files
