"""One stage of a model, compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.models import Network, Variables, split_frozen
from jaxsod.models.encoders.encoder import Images
from jaxsod.models.layers import Features, Logits
from jaxsod.models.variables import frozen_features
from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device
from jaxsod.runtime.tracing import traced_once


class Stage:
    """A frozen trunk is a program of its own, so that the stages which share it load it once."""

    def __init__(self, model: TrainedModel, lender: Stage | None = None) -> None:
        """`lender` is a stage with the same frozen trunk."""
        config, (own, frozen) = model.config, split_frozen(model.variables)
        # A user's own network may not hold its scores in fewer bits.
        dtype = device.inference_dtype() if config.is_built_in else np.dtype("float32")
        self.size, self.trust, self._config = model.size, config.trust, config
        self._forward, self._own = _network(config, dtype), placed(own, dtype)
        self._prepared: dict[tuple[int, ...], Variables] = {}
        self._trunk = _trunk(config.encoder) if frozen else None
        self._frozen: Variables = lender._frozen if lender else placed(frozen, dtype)

    def loaded(self, batch: int) -> Self:
        """Itself, once its own program for such batches is in memory."""
        images = np.zeros((batch, self.size, self.size, self._config.channels), np.uint8)
        shape = self._trunk and self._trunk.eval_shape(self._frozen, images[..., :3])
        features = shape and _on_device(np.zeros(shape.shape, shape.dtype))
        self._forward.lower(self._variables(images, features), images, features).compile()
        return self

    def __call__(
        self, batch: UInt8[np.ndarray, "batch size size channels"]
    ) -> Float32[np.ndarray, "batch size size"]:
        features = self._trunk and self._trunk(self._frozen, batch[..., :3])
        return np.asarray(self._forward(self._variables(batch, features), batch, features))

    def _variables(self, batch: Images, features: Features | None) -> Variables:
        if batch.shape not in self._prepared:
            self._prepared[batch.shape] = prepared(self._config, self._own, batch, features)
        return self._prepared[batch.shape]


def prepared(
    config: ModelConfig, variables: Variables, batch: Images, features: Features | None = None
) -> Variables:
    """With the work done that every batch of this shape would repeat."""
    if not any(map(ops.is_worth_preparing, jax.tree.leaves(variables))):
        return variables
    return variables | _preparation(config)(variables, batch, features)


def placed(variables: Variables, dtype: Any) -> Variables:
    """On the device, with the kernels cast once and for all."""

    def cast(path: tuple[Any, ...], leaf: jax.Array) -> jax.Array:
        return leaf.astype(dtype) if path[-1].key == "kernel" else leaf

    variables = _on_device(variables)
    return variables if dtype == np.float32 else jax.tree.map_with_path(cast, variables)


def _on_device(tree: Any) -> Any:
    """Pinned to it, as a program's results are. JAX would compile again for the other kind."""
    return jax.device_put(tree, jax.device_put(0).sharding)  # the default one


# These three are cached, so that each validation does not compile them again.
@registry.cache
def _network(config: ModelConfig, dtype: Any) -> Any:
    def forward(variables: Variables, batch: Images, features: Features | None) -> Logits:
        with device.true_float32() if dtype == np.float32 else contextlib.nullcontext():
            return Network(config, dtype).apply(variables, batch, trunk_features=features)[0]

    return _compiled(forward, (config, dtype) if config.is_built_in else None)


@registry.cache
def _preparation(config: ModelConfig) -> Any:
    def prepare(variables: Variables, batch: Images, features: Features | None) -> Variables:
        apply = Network(config).apply
        return dict(apply(variables, batch, trunk_features=features, mutable="prepared")[1])

    return _compiled(prepare, ("prepare", config) if config.is_built_in else None)


@registry.cache
def _trunk(encoder: str) -> Any:
    def trunk(frozen: Variables, batch: Images) -> Features:
        return frozen_features(encoder, frozen, batch)

    return _compiled(trunk, ("trunk", encoder) if registry.encoders.is_built_in(encoder) else None)


def _compiled(function: Callable[..., Any], key: object) -> Any:
    return ops.jit(traced_once(function, lambda: (key, tuned_for_cpu())) if key else function)
