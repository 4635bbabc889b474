"""A method's result on a set, and its record in scores.json."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from jaxsod.data.sets import count_label
from jaxsod.images import Grey, Rgb
from jaxsod.metrics import METRICS, Scores

Pictures = tuple[Rgb | None, Grey, Grey]  # the photo if it is known, the mask and the map


@dataclasses.dataclass(frozen=True)
class Result:
    method: str
    dataset: str
    scores: Scores
    names: Sequence[str]  # of the images scored
    full_size: int  # of the complete set
    pictures: Callable[[int], Pictures]  # by position in `names`
    details: dict[str, Any] = dataclasses.field(default_factory=dict)  # more for scores.json

    def count(self) -> str:
        return count_label(self.scores.images, self.full_size)


def by_dataset(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {r.dataset: [s for s in results if s.dataset == r.dataset] for r in results}


def baseline(result: Result, results: Sequence[Result]) -> Result | None:
    """The set's first method, if `result` is another one scored on the same images."""
    first = by_dataset(results)[result.dataset][0]
    return first if first is not result and first.names == result.names else None


def record(result: Result, results: Sequence[Result]) -> dict[str, Any]:
    scores = result.scores
    entry = {
        "method": result.method,
        "dataset": result.dataset,
        "images": scores.images,
        "full_size": result.full_size,
        "partial": scores.images < result.full_size,
        **result.details,
        **scores.metrics,
        "intervals": {metric: scores.interval(metric) for metric in METRICS},
    }
    if other := baseline(result, results):
        differences = {metric: scores.difference(other.scores, metric) for metric in METRICS}
        entry["compared_with"] = other.method
        entry["differences"] = {m: {"value": d, "interval": i} for m, (d, i) in differences.items()}
    return entry
