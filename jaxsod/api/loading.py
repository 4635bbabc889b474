"""`jaxsod.load`."""

import os

from jaxsod import runtime
from jaxsod.inference.detector import Detector
from jaxsod.runs.loading import DEFAULT_MODEL, load_model
from jaxsod.runtime import device


def load(
    model: str | os.PathLike[str] | None = None,
    encoder_weights: str | None = None,
    refine: bool | None = None,
) -> Detector:
    """The built-in model, or the one in a run folder or an exported folder.

    `encoder_weights` is a frozen encoder's safetensors file, in place of its download. `refine`
    overrides whether edges are redrawn at the photo's resolution.
    """
    device.reserve_no_memory()
    runtime.cache_compilations()
    return Detector(load_model(DEFAULT_MODEL if model is None else model, encoder_weights), refine)
