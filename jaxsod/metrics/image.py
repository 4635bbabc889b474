"""The chosen metrics for one image, as a row of numbers."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from jaxsod.errors import UserError
from jaxsod.metrics.comparison import Comparison, Mask
from jaxsod.metrics.counts import Pixels
from jaxsod.metrics.metric import Curves, chosen

# Everything that is reported for a set is a function of the mean row.
Row = Float[np.ndarray, " row"]
Rows = Float[np.ndarray, "*any row"]


class Scorecard:
    """Which metrics to compute. A row holds the images' own scores, then the curves."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        """`names` are wanted besides those that are always computed."""
        self.metrics = chosen([names] if isinstance(names, str) else names)
        self._scalars = {m.name: m.of_image for m in self.metrics if m.of_image}
        self._curves = list(dict.fromkeys(name for m in self.metrics for name in m.curves))
        self.row_length = len(self._scalars) + 256 * len(self._curves)

    def score(self, maps: Sequence[Pixels], mask: Pixels) -> list[Row]:
        """A row for each 8-bit map of one 8-bit mask. Maps of another size are resized."""
        truth = Mask(mask, maps)
        return [self._row(Comparison(truth, index)) for index in range(len(maps))]

    def curves(self, rows: Rows) -> dict[str, Curves]:
        curves = np.split(rows[..., len(self._scalars) :], len(self._curves), axis=-1)
        return dict(zip(self._curves, curves, strict=True))

    def values(self, rows: Rows, of_images: bool = False) -> dict[str, Float[np.ndarray, "*any"]]:
        """Each metric. One that combines a set's mean curves has none for single images."""
        values = {name: rows[..., i].copy() for i, name in enumerate(self._scalars)}
        curves = self.curves(rows)
        for metric in self.metrics:
            if metric.of_curves and not (of_images and len(metric.curves) > 1):
                values[metric.name] = metric.of_curves(*(curves[name] for name in metric.curves))
        return {m.name: values[m.name] for m in self.metrics if m.name in values}

    def _row(self, pair: Comparison) -> Row:
        scalars = [of_image(pair) for of_image in self._scalars.values()]
        if not math.isfinite(sum(scalars)):
            name = list(self._scalars)[np.isfinite(scalars).argmin()]
            raise UserError(f"The metric {name} must be finite, also for an empty map or mask.")
        return np.concatenate([scalars, *map(pair.curve, self._curves)])
