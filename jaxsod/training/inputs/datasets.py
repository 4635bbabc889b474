"""A run's training and validation sets, kept apart from its test sets."""

import dataclasses
import functools
import logging
import operator
from pathlib import Path

from jaxsod.config import DataConfig
from jaxsod.data import splits
from jaxsod.data.catalogue import Catalogue, members
from jaxsod.data.overlap import Seen, shared
from jaxsod.data.sets import PairSet, joined
from jaxsod.errors import UserError, listing
from jaxsod.files import digest

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RunData:
    train: PairSet
    validation: PairSet
    label: str
    fingerprint: str  # changes with any file that can change the run's result
    seen: Seen


def open_run_data(config: DataConfig, data_dir: Path | None) -> RunData:
    catalogue = Catalogue(data_dir, config.salient, download=True)
    sets = [catalogue.open(name) for name in members(config.train) or [config.train]]
    for pairs in sets:
        pairs.announce()
    label = ", ".join(f"{pairs.name}: {pairs.count()}" for pairs in sets)
    sets = list(map(_without_known_test_photos, sets))
    whole = joined(sets)

    if config.validation:
        train, validation = whole, catalogue.open(config.validation)
        validation.announce()
        validation.check_files()
        _report_overlap(train, validation, "Validation scores will be too good")
    else:
        train, validation = _hold_out(whole, config.held_out)
    parts = [(pairs.source.fingerprint, pairs.digests()) for pairs in (train, validation)]
    fingerprint = digest(repr(parts).encode())
    if not config.validation:
        train, validation = _part_look_alikes(train, validation)

    seen = functools.reduce(operator.or_, map(Seen.of, sets))
    for test in catalogue.open_present(config.test):
        fate = "leave them out" if seen.sort(test)[0].any() else "keep them, as papers do"
        _report_overlap(whole, test, f"`evaluate` will {fate}")
        if config.validation and (both := _listed(validation, test)):
            raise UserError(
                f"A test set must not choose the checkpoint, but these validation images are also "
                f"in {test.name}. Remove them, or leave data.validation unset:{listing(both)}"
            )
    return RunData(train, validation, label, fingerprint, seen)


def _without_known_test_photos(pairs: PairSet) -> PairSet:
    known = pairs.source.benchmark.in_a_test_set if pairs.source.benchmark else ()
    if present := [name for name in known if name in pairs.names]:
        log.info("Leaving out %s, which is also in a test set.", ", ".join(present))
    return pairs.keeping(name not in present for name in pairs.names)


def _hold_out(pairs: PairSet, count: int | None) -> tuple[PairSet, PairSet]:
    """Chooses by content: copies of a file stay on one side, and all seeds get the same slice."""
    digests = pairs.digests()
    photos = splits.shuffled(set(digests), seed="validation")
    count = count or min(max(len(photos) // 10, 1), 500)
    if count >= len(photos):
        raise UserError(
            f"{pairs.name} has {len(photos)} different photos, too few to hold out {count} for "
            "validation. Add pairs, lower data.held_out, or set data.validation."
        )
    held = set(photos[:count])
    validation = pairs.keeping(digest in held for digest in digests)
    return (
        pairs.keeping(digest not in held for digest in digests),
        dataclasses.replace(validation, name="validation", full_size=len(validation.names)),
    )


def _part_look_alikes(train: PairSet, validation: PairSet) -> tuple[PairSet, PairSet]:
    """Validation gives up the photos that training also has, unless that is most of them."""
    if not (both := shared(validation, train)):
        return train, validation
    if 2 * len(both) <= len(validation.names):
        log.info("Not validating on %d held-out photos that look like training photos.", len(both))
        return train, validation.keeping(name not in both for name in validation.names)
    both = shared(train, validation)
    if len(both) == len(train.names):
        raise UserError(
            f"The photos of {train.name} look too much alike to hold any out for validation. "
            "Set data.validation."
        )
    log.info("Not training on %d photos that look like held-out photos.", len(both))
    return train.keeping(name not in both for name in train.names), validation


def _listed(ours: PairSet, theirs: PairSet) -> list[str]:
    return [
        f"{ours.source.photos[name]} = {theirs.source.photos[other]}"
        for name, other in shared(ours, theirs).items()
    ]


def _report_overlap(train: PairSet, other: PairSet, consequence: str) -> None:
    if both := _listed(train, other):
        log.warning(
            "%d training images are also in %s. %s:%s",
            *(len(both), other.name, consequence, listing(both, most=20)),
        )
