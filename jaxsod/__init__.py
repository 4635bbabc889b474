"""Salient object detection in JAX.

    detector = jaxsod.load()
    mask = detector("photo.jpg")
    scores = jaxsod.score([mask], [truth])

Each function imports what it needs when it is called, so scoring never loads JAX.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxsod.errors import UserError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from jaxsod.inference.detector import Detector
    from jaxsod.metrics import Scores

__all__ = ["UserError", "load", "score"]


def load(
    model: str | os.PathLike[str] | None = None,
    encoder_weights: str | None = None,
    refine: bool | None = None,
) -> "Detector":
    """The built-in model, or the one in a run folder or an exported folder.

    `encoder_weights` is a frozen encoder's safetensors file, in place of its download. `refine`
    overrides whether the model refines the edges of large photos.
    """
    from jaxsod.inference.detector import Detector
    from jaxsod.runs.loading import DEFAULT_MODEL, load_model
    from jaxsod.runtime import cache_compilations, device

    device.reserve_no_memory()
    cache_compilations()
    return Detector(load_model(DEFAULT_MODEL if model is None else model, encoder_weights), refine)


def score(
    maps: "Sequence[ArrayLike]", masks: "Sequence[ArrayLike]", salient: str | None = None
) -> "Scores":
    """Every metric for saliency maps against their masks. `salient` is as `--salient`."""
    from jaxsod.evaluation import arrays

    return arrays.score(maps, masks, salient)
