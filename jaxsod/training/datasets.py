"""A run's training and validation sets, kept apart from its test sets."""

import dataclasses
import logging
from pathlib import Path

from jaxsod.config import DataConfig
from jaxsod.data import splits
from jaxsod.data.sets import PairSet, open_set
from jaxsod.errors import UserError, listing
from jaxsod.evaluation import check_files, find_test_sets
from jaxsod.files import digest

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RunData:
    train: PairSet
    validation: PairSet
    label: str
    fingerprint: str  # changes with any file that can change the run's result
    seen: frozenset[str]  # digests of the photos that a test must leave out


def open_run_data(config: DataConfig, data_dir: Path | None) -> RunData:
    whole = open_set(config.train, data_dir, download=True)
    label = f"{whole.name}: {whole.count()}"
    log.info("Training set %s pairs.", label)
    if (benchmark := whole.source.benchmark) and benchmark.in_a_test_set:
        shared = [pair.name for pair in whole.pairs if pair.name in benchmark.in_a_test_set]
        whole = whole.keeping(pair.name not in shared for pair in whole.pairs)
        if shared:
            log.info("Leaving out %s, which is also in a test set.", ", ".join(shared))

    if config.validation:
        train, validation = whole, open_set(config.validation, data_dir, download=True)
        check_files(validation)
        _report_overlap(train, validation, "Validation scores will be too good")
    else:
        train, validation = _hold_out(whole, config.held_out)

    for test in find_test_sets(config.test, data_dir):
        _report_overlap(whole, test, "`evaluate` will leave them out")
        if config.validation and (shared := _shared(validation, test)):
            raise UserError(
                f"A test set must not choose the checkpoint, but these validation images are also "
                f"in {test.name}. Remove them, or leave data.validation unset:{listing(shared)}"
            )
    parts = [(pairs.source.fingerprint, pairs.digests()) for pairs in (train, validation)]
    fingerprint = digest(repr(parts).encode())
    return RunData(train, validation, label, fingerprint, frozenset(whole.digests()))


def _hold_out(pairs: PairSet, count: int | None) -> tuple[PairSet, PairSet]:
    """Chooses by content: copies of a photo stay on one side, and all seeds get the same slice."""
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
        dataclasses.replace(validation, name="validation", full_size=len(validation.pairs)),
    )


def _shared(ours: PairSet, theirs: PairSet) -> list[str]:
    others = dict(zip(theirs.digests(), theirs.pairs, strict=True))
    return [
        f"{pair.photo} = {others[key].photo}"
        for pair, key in zip(ours.pairs, ours.digests(), strict=True)
        if key in others
    ]


def _report_overlap(train: PairSet, other: PairSet, consequence: str) -> None:
    if shared := _shared(train, other):
        log.warning(
            "%d training images are also in %s. %s:%s",
            *(len(shared), other.name, consequence, listing(shared, most=20)),
        )
