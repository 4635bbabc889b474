"""From the rows of single images to the scores of a set, with bootstrap intervals."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Float

from jaxsod.metrics.image import Row, Scorecard
from jaxsod.parallel import batched

RESAMPLES = 1000
_BLOCK = 256  # images summed at a time; fixed, so that no result depends on the workers

Interval = tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Scores:
    """One method's scores on one set. `scores["mae"]` is `scores.metrics["mae"]`."""

    metrics: dict[str, float]
    curves: dict[str, Float[np.ndarray, " threshold=256"]] = dataclasses.field(repr=False)
    per_image: dict[str, Float[np.ndarray, " images"]] = dataclasses.field(repr=False)
    scored: Bool[np.ndarray, " masks"] = dataclasses.field(repr=False)  # which masks had a map
    resampled: dict[str, Float[np.ndarray, " resamples"]] = dataclasses.field(repr=False)

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    def _repr_html_(self) -> str:
        """For notebooks."""
        row = "<tr><th>{}</th><td>{:.4f}</td><td>{:.4f} to {:.4f}</td></tr>"
        rows = "".join(row.format(m, self[m], *self.interval(m)) for m in self.metrics)
        return f"<table><tr><th>{self.images:,} images<th>score<th>95% interval</tr>{rows}</table>"

    @property
    def images(self) -> int:
        return int(self.scored.sum())

    def interval(self, metric: str) -> Interval:
        """The 95% percentile bootstrap interval, over images."""
        return _interval(self.resampled[metric])

    def difference(self, other: "Scores", metric: str) -> tuple[float, Interval]:
        """This score minus `other`'s on the same images, with its paired 95% interval."""
        if not np.array_equal(self.scored, other.scored):
            raise ValueError("A paired difference needs scores of the same images.")
        paired = self.resampled[metric] - other.resampled[metric]
        return self[metric] - other[metric], _interval(paired)


def summarise(rows: Iterable[Sequence[Row | None]], count: int, card: Scorecard) -> list[Scores]:
    """The scores of each method. `rows` has, for each of `count` masks, a row or None per method.

    Memory does not grow with the curves of every image: the resamples are summed block by block.
    """
    rng, undrawn, left = np.random.default_rng(0), np.full(RESAMPLES, count), count
    scalars, present, absent = [], [], np.zeros(card.row_length)
    totals = resampled = draws = np.zeros(())
    for block in batched(rows, _BLOCK):
        has_map = np.array([[row is not None for row in image] for image in block])
        values = np.array([[absent if row is None else row for row in image] for image in block])

        # How many of each resample's draws land in this block, and then on which of its images.
        here = rng.binomial(undrawn, len(block) / left)
        undrawn, left = undrawn - here, left - len(block)
        cells = np.repeat(np.arange(RESAMPLES) * len(block), here)
        cells += rng.integers(len(block), size=len(cells))
        weights = np.bincount(cells, minlength=RESAMPLES * len(block)).astype(np.float32)
        weights = weights.reshape(RESAMPLES, -1)

        totals = totals + values.sum(axis=0)
        resampled = resampled + weights @ values.swapaxes(0, 1).astype(np.float32)
        draws = draws + weights @ has_map
        present.append(has_map)
        scalars.append(card.values(values, of_images=True))

    scored, results = np.concatenate(present), []
    for i, mine in enumerate(scored.T):
        mean = totals[i] / mine.sum()
        with np.errstate(invalid="ignore"):  # a resample may miss all of a partial method's images
            samples = card.values(resampled[i] / draws[:, i, None])
        results.append(
            Scores(
                metrics={name: float(value) for name, value in card.values(mean).items()},
                curves=card.curves(mean),
                per_image={
                    name: np.concatenate([block[name][:, i] for block in scalars])[mine]
                    for name in scalars[0]
                },
                scored=mine,
                resampled=samples,
            )
        )
    return results


def _interval(samples: np.ndarray) -> Interval:
    low, high = np.percentile(samples[~np.isnan(samples)], [2.5, 97.5])
    return float(low), float(high)
