"""Which names mean the same image, and what the words in a name say about a file."""

import collections
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

PHOTO_WORDS = "image|img|im|photo|picture|jpegimage|rgb|input|original"
TRUTH_WORDS = "gt|ground.?truth|truth|label|annotation"
MASK_WORDS = f"{TRUTH_WORDS}|mask|alpha|matte|seg|segmentation|segmentationclass"

_ROLE_SUFFIX = rf"[-_. ]({MASK_WORDS}|{PHOTO_WORDS})|\.(jpe?g|png)"


class Match(NamedTuple):
    name: str
    pattern: str  # what surrounds the wanted name in it, as in "pred_*"


def match(wanted: Collection[str], offered: Iterable[str]) -> dict[str, list[Match]]:
    """For each wanted name, every offered name that may mean the same image.

    An offered name may add a word such as "_mask", or a prefix or suffix that many others share.
    """
    keys = _unique(wanted, _bare) | _unique(wanted, _fold)
    readings = {
        name: [(name, "*")] if name in wanted else list(_readings(name, keys)) for name in offered
    }
    uses = collections.Counter(pattern for each in readings.values() for _, pattern in each)
    found = collections.defaultdict(list)
    for name, each in readings.items():
        if each:
            core, pattern = max(each, key=lambda pair: (uses[pair[1]], len(pair[0])))
            found[core].append(Match(name, pattern))

    uses = collections.Counter(match.pattern for each in found.values() for match in each)
    most = max(uses.values(), default=0)

    def is_credible(pattern: str, has_rival: bool) -> bool:
        if re.fullmatch(rf"\*({_ROLE_SUFFIX})?", pattern) or len(uses) == 1 or len(wanted) == 1:
            return True
        # A rare pattern is taken for another image's name, but a common one always gets a hearing.
        return uses[pattern] >= max(2, most / 4 if has_rival else most)

    credible = {
        core: [match for match in each if is_credible(match.pattern, len(each) > 1)]
        for core, each in found.items()
    }
    return {core: each for core, each in credible.items() if each}


def has_word(words: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})s?(?![a-z])", spaced(name)))


def spaced(name: str) -> str:
    """In lower case, with a space between words that only their case told apart."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _readings(name: str, keys: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each wanted name that stands between separators in `name`, and the pattern around it."""
    folder, slash, stem = _fold(name).rpartition("/")
    cuts = [cut.start() for cut in re.finditer(r"[-_. ]", stem)]
    for start, stop in itertools.product([0, *(cut + 1 for cut in cuts)], [*cuts, len(stem)]):
        if (core := folder + slash + stem[start:stop]) in keys:
            yield keys[core], f"{stem[:start]}*{stem[stop:]}"


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents apart


def _bare(name: str) -> str:
    return re.sub(rf"({_ROLE_SUFFIX})$", "", _fold(name))


def _unique(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    groups = collections.defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
