"""A network's variables: their shapes, and the values that training starts from."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jaxsod import ops
from jaxsod.config import ModelConfig
from jaxsod.models.encoders import ENCODERS, weights
from jaxsod.models.network import Network

# Flax's collections: "params", "batch_stats" and, for an encoder with a trunk, "frozen".
Variables = dict[str, Any]

_SHAPE = (1, 32, 32, 3)  # no variable depends on the image size


@functools.cache
def _trunk_shapes(encoder: str) -> tuple[jax.ShapeDtypeStruct, Variables] | None:
    if trunk := ENCODERS[encoder].trunk:
        return jax.eval_shape(lambda: trunk.init_with_output(jax.random.key(0), jnp.zeros(_SHAPE)))
    return None


def _random(config: ModelConfig, key: jax.Array) -> Variables:
    trunk = _trunk_shapes(config.encoder)
    features = jnp.zeros_like(trunk[0]) if trunk else None
    with ops.plain():  # quicker to trace
        return dict(Network(config).init(key, jnp.zeros(_SHAPE), trunk_features=features))


@functools.cache
def variable_shapes(config: ModelConfig) -> Variables:
    """Of the variables that training changes and checkpoints hold."""
    return jax.eval_shape(lambda: _random(config, jax.random.key(0)))


def frozen_variables(config: ModelConfig) -> Variables:
    """The pretrained trunk, or nothing if the encoder has none."""
    if trunk := _trunk_shapes(config.encoder):
        loaded = weights.load(config.encoder, trunk[1], config.encoder_weights)
        return {"frozen": {"trunk": loaded["params"]}}
    return {}


def initial_variables(config: ModelConfig, seed: int = 0) -> Variables:
    """Random variables, with the encoder's pretrained ones unless the config declines them."""
    frozen, pretrained = frozen_variables(config), {}
    if config.pretrained and not frozen:
        shapes = variable_shapes(config).items()
        wanted = {name: tree["encoder"] for name, tree in shapes if "encoder" in tree}
        pretrained = weights.load(config.encoder, wanted, config.encoder_weights)

    @jax.jit
    def create(key: jax.Array, pretrained: Variables) -> Variables:
        variables = _random(config, key)
        for name, tree in pretrained.items():
            variables[name]["encoder"] = tree  # so the random ones are never drawn
        return variables

    # This generator compiles several times faster than the default, once for every layer.
    return create(jax.random.key(seed, impl="unsafe_rbg"), pretrained) | frozen
