"""Remembering a report's results, so that adding to it scores only what is new or has changed."""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from jaxsod import __version__, registry
from jaxsod.data.sets import PairSet
from jaxsod.files import cache_dir, digest, replacing
from jaxsod.metrics import Scorecard, Scores

_VERSION = 1  # raise it when the same files would give other scores
_ARRAYS = ("curves", "per_image", "resampled")


class Memory:
    """One entry for each slot, such as a method on a set. With no report, it remembers nothing."""

    def __init__(self, report: Path | None, card: Scorecard) -> None:
        # A user's metric may have been rewritten since.
        is_stable = all(
            registry.metrics.is_built_in(m.name.partition(":")[0]) for m in card.metrics
        )
        self._report = report if is_stable else None
        self._settings = __version__, _VERSION, [metric.name for metric in card.metrics]

    def recall(self, slot: str, state: object) -> tuple[Scores, dict[str, Any]] | None:
        """The scores and details that were kept with this state, if their report is still there."""
        if not self._report or not (self._report / "scores.json").exists():
            return None
        with (
            contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(self._file(slot)) as stored,
        ):
            key, images, metrics, details = json.loads(stored["header"].item())
            if key == self._key(state):
                arrays = {
                    kind: {
                        name[len(kind) + 1 :]: stored[name]
                        for name in stored
                        if name.startswith(kind)
                    }
                    for kind in _ARRAYS
                }
                return Scores(metrics, images, **arrays), details
        return None

    def keep(self, slot: str, state: object, scores: Scores, details: dict[str, Any]) -> None:
        if self._report:
            header = json.dumps([self._key(state), scores.images, scores.metrics, details])
            arrays = {f"{k}/{name}": a for k in _ARRAYS for name, a in getattr(scores, k).items()}
            with contextlib.suppress(OSError), replacing(self._file(slot)) as scratch:  # noqa: SIM117
                with scratch.open("wb") as file:
                    np.savez(file, header=header, **arrays)

    def _file(self, slot: str) -> Path:
        assert self._report
        return cache_dir() / "scores" / digest(os.fsencode(self._report.resolve()) + slot.encode())

    def _key(self, state: object) -> str:
        return digest(ascii((self._settings, state)).encode())


def stamp(files: Iterable[Path | str]) -> str:
    """Changes when any of the files is written, even if its date is then put back."""
    statuses = ((os.fspath(path), os.stat(path)) for path in files)  # noqa: PTH116
    stamps = [(name, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses]
    return digest(ascii(stamps).encode())


def stamp_of_set(pairs: PairSet) -> str:
    """Of all its source, since any mask or photo may bear on how the others are read."""
    source = pairs.source
    files = stamp(source.masks.values()), stamp(source.photos.values())
    return digest(ascii((files, pairs.names, source.salient)).encode())
