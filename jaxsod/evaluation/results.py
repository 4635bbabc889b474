"""A method's result on a set, and its record in scores.json."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxsod.data.sets import count_label
from jaxsod.files import digest
from jaxsod.images import Grey, Rgb
from jaxsod.metrics import Scores

Pictures = tuple[Rgb | None, Grey, Grey]  # the photo if it is known, the mask and the map
Record = dict[str, Any]  # docs/metrics.md lists its keys


@dataclasses.dataclass(frozen=True)
class Result:
    method: str
    dataset: str
    scores: Scores
    names: Sequence[str] = dataclasses.field(repr=False)  # of the images scored
    full_size: int  # of the complete set
    pictures: Callable[[int], Pictures] = dataclasses.field(repr=False)  # by position in `names`
    details: dict[str, Any] = dataclasses.field(default_factory=dict)  # more for scores.json
    files: Sequence[str] = dataclasses.field(default=(), repr=False)  # its maps, if they are saved

    def __getitem__(self, metric: str) -> float:
        return self.scores[metric]

    def count(self) -> str:
        return count_label(self.scores.images, self.full_size)

    def record(self, results: Sequence["Result"] = ()) -> Record:
        """With its differences from the first of `results` on this set, if that has its images."""
        scores = self.scores
        record = {
            "method": self.method,
            "dataset": self.dataset,
            "images": scores.images,
            "full_size": self.full_size,
            "partial": scores.images < self.full_size,
            **self.details,
            **scores.metrics,
            "intervals": {metric: list(scores.interval(metric)) for metric in scores.metrics},
        }
        first = next((other for other in results if other.dataset == self.dataset), self)
        if first is not self and first.names == self.names:
            gaps = {metric: scores.difference(first.scores, metric) for metric in scores.metrics}
            record["compared_with"] = first.method
            record["differences"] = {
                metric: {"value": gap, "interval": list(interval)}
                for metric, (gap, interval) in gaps.items()
            }
        return record


def source_of(*origins: Path | object) -> str:
    """Tells two results of one name apart, without putting a local path in a shared file."""
    located = [os.fsencode(o.resolve()) if isinstance(o, Path) else o for o in origins]
    return digest(ascii(located).encode())


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each folder's name, or as much of its path as tells it from the others."""
    parts = [path.resolve().parts for path in paths]
    while len(set(parts)) > 1 and len({p[-1] for p in parts}) == 1 and min(map(len, parts)) > 1:
        parts = [p[:-1] for p in parts]  # as in Amulet/maps and DSS/maps
    depth = next(n for n in itertools.count(1) if len({p[-n:] for p in parts}) == len(set(parts)))
    return ["/".join(p[-depth:]) for p in parts]
