"""One stage of a model, compiled."""

from collections.abc import Callable
from typing import Self

import jax
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.models import Network, Variables
from jaxsod.models.encoders.encoder import Images
from jaxsod.models.layers import Logits
from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device
from jaxsod.runtime.tracing import traced_once


@registry.cache
def _compiled(config: ModelConfig) -> Callable[[Variables, Images], Logits]:
    """Shared by all detectors of one network, so that each validation does not compile it again."""

    def forward(variables: Variables, batch: Images) -> Logits:
        with device.true_float32():
            return Network(config).apply(variables, batch)[0]

    if not config.is_built_in:
        return ops.jit(forward)
    return traced_once(forward, lambda: (config, tuned_for_cpu()), ops.jit)


class Stage:
    def __init__(self, model: TrainedModel) -> None:
        self.size, self.trust = model.size, model.config.trust
        self._forward, self._channels = _compiled(model.config), model.config.channels
        self._variables = jax.device_put(model.variables)

    def loaded(self, batch: int) -> Self:
        """Itself, once its program for such batches is in memory."""
        self(np.zeros((batch, self.size, self.size, self._channels), np.uint8))
        return self

    def __call__(
        self, batch: UInt8[np.ndarray, "batch size size channels"]
    ) -> Float32[np.ndarray, "batch size size"]:
        return np.asarray(self._forward(self._variables, batch))
