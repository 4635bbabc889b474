"""From the rows of single images to the scores of a set, with bootstrap intervals."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from jaxsod.metrics.image import Row, Scorecard

RESAMPLES = 1000
_BLOCK = 256  # images summed at a time; fixed, so that no result depends on the workers

Interval = tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Scores:
    """One method's scores on one set. `scores["mae"]` is `scores.metrics["mae"]`."""

    metrics: dict[str, float]
    images: int
    curves: dict[str, Float[np.ndarray, " threshold=256"]] = dataclasses.field(repr=False)
    per_image: dict[str, Float[np.ndarray, " images"]] = dataclasses.field(repr=False)
    resampled: dict[str, Float[np.ndarray, " resamples"]] = dataclasses.field(repr=False)

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    def _repr_html_(self) -> str:
        """For notebooks."""
        row = "<tr><th>{}</th><td>{:.4f}</td><td>{:.4f} to {:.4f}</td></tr>"
        rows = "".join(row.format(m, self[m], *self.interval(m)) for m in self.metrics)
        return f"<table><tr><th>{self.images:,} images<th>score<th>95% interval</tr>{rows}</table>"

    def interval(self, metric: str) -> Interval:
        """The 95% percentile bootstrap interval, over images."""
        return interval(self.resampled[metric])

    def difference(self, other: Scores, metric: str) -> tuple[float, Interval]:
        """This score minus `other`'s on the same images, with its paired 95% interval."""
        if self.images != other.images:
            raise ValueError("A paired difference needs scores of the same images.")
        paired = self.resampled[metric] - other.resampled[metric]
        return self[metric] - other[metric], interval(paired)


def summarise(rows: Iterable[Sequence[Row]], count: int, card: Scorecard) -> list[Scores]:
    """The scores of each method. `rows` has, for each of `count` masks, a row for each method.

    Memory does not grow with the curves of every image: the resamples are summed block by block.
    """
    rng, undrawn, left = np.random.default_rng(0), np.full(RESAMPLES, count), count
    totals: list[np.ndarray] = []
    resampled: list[np.ndarray] = []
    scalars = []
    for block in itertools.batched(rows, _BLOCK, strict=False):
        # How many of each resample's draws land in this block, and then on which of its images.
        here = rng.binomial(undrawn, len(block) / left)
        undrawn, left = undrawn - here, left - len(block)
        cells = np.repeat(np.arange(RESAMPLES) * len(block), here)
        cells += rng.integers(len(block), size=len(cells))
        weights = np.bincount(cells, minlength=RESAMPLES * len(block)).astype(np.float32)

        by_method = [np.array(method) for method in zip(*block, strict=True)]
        totals = totals or [np.zeros(card.row_length) for _ in by_method]
        resampled = resampled or [np.zeros((RESAMPLES, card.row_length)) for _ in by_method]
        for values, total, samples in zip(by_method, totals, resampled, strict=True):
            total += values.sum(axis=0)
            samples += weights.reshape(RESAMPLES, -1) @ values.astype(np.float32)
        scalars.append([card.values(values, of_images=True) for values in by_method])

    return [
        Scores(
            metrics={name: float(value) for name, value in card.values(total / count).items()},
            images=count,
            curves=card.curves(total / count),
            per_image={name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]},
            resampled=card.values(samples / count),
        )
        for total, samples, blocks in zip(
            totals, resampled, zip(*scalars, strict=True), strict=True
        )
    ]


def interval(samples: np.ndarray) -> Interval:
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)
