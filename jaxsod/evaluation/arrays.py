"""Scoring arrays in memory."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from jaxsod.errors import UserError
from jaxsod.images import read_map
from jaxsod.images.masks import MaskReader
from jaxsod.metrics import Row, Scorecard, Scores, summarise
from jaxsod.parallel import thread_map


def score(
    maps: Sequence[ArrayLike],
    masks: Sequence[ArrayLike],
    salient: str | None = None,
    metrics: Iterable[str] = (),
) -> Scores:
    """Scores saliency maps against their masks, exactly as if both were files.

    `salient` says what the masks mean, where they cannot show it. `metrics` adds to the usual ones.
    """
    check_batch(maps, masks)
    reader, card = MaskReader(masks, salient), Scorecard(metrics)
    reader.summary()  # settles their meaning before the threads start

    def score_one(i: int) -> list[Row]:
        return card.score([read_map(maps[i], f"maps[{i}]")], reader.read(i))

    return summarise(thread_map(score_one, range(len(masks))), len(masks), card)[0]


def check_batch(maps: Sequence[ArrayLike], masks: Sequence[ArrayLike]) -> None:
    if len(maps) != len(masks) or not len(masks):
        raise UserError(f"Give one map for each mask, not {len(maps)} for {len(masks)}.")
    if len(np.shape(maps[0])) == 1:
        raise UserError("Each map must be [height, width]. To score one, pass [map] and [mask].")
