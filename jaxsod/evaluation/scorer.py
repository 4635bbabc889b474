"""Scoring batches as they come, in flat memory."""

import collections
import dataclasses
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence

from numpy.typing import ArrayLike

from jaxsod.errors import UserError
from jaxsod.evaluation.arrays import check_batch
from jaxsod.images import Grey, meaning, read_map
from jaxsod.images.decoding import Picture, decode
from jaxsod.images.evidence import Evidence, Shape
from jaxsod.images.meaning import Meaning
from jaxsod.metrics import Row, Scorecard, Scores, summarise
from jaxsod.parallel import thread_map

_Entry = Row | tuple[Grey, Picture]  # a score, or a pair whose mask only its whole set can explain


class Scorer:
    """`update` takes batches from NumPy, JAX or PyTorch. `compute` gives what `score` would.

    Each image's curves wait in a temporary file, at 8 kB each.
    """

    def __init__(self, metrics: Iterable[str] = (), salient: str | None = None) -> None:
        self._card, self._stated = Scorecard(metrics), meaning.stated(salient) if salient else None
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.reset()

    def reset(self) -> None:
        self._file.truncate(0)
        self._count = 0
        self._evidence: collections.Counter[Evidence] = collections.Counter()

    def update(self, maps: Sequence[ArrayLike], masks: Sequence[ArrayLike]) -> None:
        """A batch that is refused leaves the scorer as it was."""
        check_batch(maps, masks)

        def enter(i: int) -> tuple[_Entry, Evidence | None]:
            saliency, mask = read_map(maps[i], f"maps[{i}]"), decode(masks[i], f"masks[{i}]")
            if self._stated:
                return self._row(saliency, mask, self._stated), None
            evidence = dataclasses.replace(Evidence.of(mask), name="One of the masks")
            is_plain = evidence.shape is Shape.WHITE
            return self._row(saliency, mask, Meaning()) if is_plain else (saliency, mask), evidence

        entries, evidence = zip(*thread_map(enter, range(len(masks))), strict=True)
        self._file.seek(0, os.SEEK_END)
        for entry in entries:
            pickle.dump(entry, self._file)
        self._evidence.update(filter(None, evidence))
        self._count += len(entries)

    def compute(self) -> Scores:
        """Of every batch so far. More may follow."""
        if not self._count:
            raise UserError("There is nothing to score. Call `update` first.")
        found = self._stated or meaning.inferred(list(self._evidence.elements()))

        def entries() -> Iterator[_Entry]:
            self._file.seek(0)
            return (pickle.load(self._file) for _ in range(self._count))

        def rows(entry: _Entry) -> list[Row]:
            return [self._row(*entry, found) if isinstance(entry, tuple) else entry]

        return summarise(map(rows, entries()), self._count, self._card)[0]

    def _row(self, saliency: Grey, mask: Picture, found: Meaning) -> Row:
        return self._card.score([saliency], found.mask(mask))[0]
