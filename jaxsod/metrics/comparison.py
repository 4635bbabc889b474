"""A map beside its mask, with the counts from which most metrics follow."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from jaxtyping import Bool, Float

from jaxsod.metrics.counts import Pixels, count, quadrants
from jaxsod.metrics.thresholds import Tally

_ABOVE_HALF = np.nextafter(0.5, 1)


class Mask:
    """One mask and each method's map of it. What depends only on the mask is worked out once."""

    def __init__(self, pixels: Pixels, maps: Sequence[Pixels]) -> None:
        self.foreground = (pixels > 128).view(np.uint8)
        self.parts = quadrants(self.foreground)
        self.maps: list[Pixels] = [
            m if m.shape == pixels.shape else cv2.resize(m, pixels.shape[::-1]) for m in maps
        ]
        self.counts = [count(saliency, self.foreground, self.parts) for saliency in self.maps]
        self._shared: dict[Any, Any] = {}

    def booleans(self) -> Bool[np.ndarray, "height width"]:
        return self.foreground.astype(bool)

    def once[Shared](self, work: Callable[..., Shared], *arguments: Any) -> Shared:
        """`work(self, *arguments)`, remembered for the other maps."""
        if (key := (work, arguments)) not in self._shared:
            self._shared[key] = work(self, *arguments)
        return self._shared[key]


class Comparison:
    def __init__(self, mask: Mask, index: int) -> None:
        self.mask, self.index = mask, index
        self.map, self.counts = mask.maps[index], mask.counts[index]
        levels, sides = self.counts.levels, self.counts.pixels.sum(axis=0)
        area, positives = float(self.map.size), float(sides[1].sum())
        on_background, on_foreground = (sides @ levels).tolist()
        self.mae = (on_background + positives - on_foreground) / area

        adaptive = 2 * (on_background + on_foreground) / area
        if 0 < adaptive < 1 and abs(levels - adaptive).min() < 1e-12:
            adaptive = 2 * self.stretched().mean()  # a tie: round as a plain sum over pixels does

        # Levels rise with the value, so each threshold marks all values from some first one up.
        first = np.append(
            (levels * 255).astype(np.uint8).searchsorted(np.arange(256)),
            levels.searchsorted([min(adaptive, 1), 0.5, _ABOVE_HALF]),
        )
        at_least = np.zeros((2, 257))
        sides[:, ::-1].cumsum(axis=1, out=at_least[:, 255::-1])
        false_alarms, hits = at_least[:, first]
        self._tally = Tally(hits, false_alarms, positives, area)

    def stretched(self) -> Float[np.ndarray, "height width"]:
        """The map, filling [0, 1] unless it is constant."""
        return self.counts.levels[self.map]

    def binary(self) -> Pixels:
        """1 where the stretched map is above a half."""
        return cv2.LUT(self.map, (self.counts.levels > 0.5).view(np.uint8))

    def curve(self, name: str) -> Float[np.ndarray, " threshold=256"]:
        return self._tally[name][:256]

    def adaptive(self, name: str) -> float:
        """At twice the map's mean."""
        return self._tally[name][256]

    def at_half(self, name: str) -> float:
        return self._tally[name][257]

    def above_half(self, name: str) -> float:
        return self._tally[name][258]
