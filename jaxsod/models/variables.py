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


def _random(config: ModelConfig, key: jax.Array) -> Variables:
    with ops.plain():  # quicker to trace; no variable depends on the lowering or the image size
        return dict(Network(config).init(key, jnp.zeros((1, 32, 32, 3), jnp.uint8)))


@functools.cache
def variable_shapes(config: ModelConfig) -> Variables:
    return jax.eval_shape(lambda: _random(config, jax.random.key(0)))


def frozen_variables(config: ModelConfig) -> Variables:
    """The pretrained trunk, which checkpoints leave out. Empty if the encoder has none."""
    if not ENCODERS[config.encoder].trunk:
        return {}
    trunk = ENCODERS[config.encoder].trunk
    shapes = jax.eval_shape(lambda: trunk.init(jax.random.key(0), jnp.zeros((1, 32, 32, 3))))
    loaded = weights.load(config.encoder, shapes, config.encoder_weights)
    return {"frozen": {"trunk": loaded["params"]}}


def initial_variables(config: ModelConfig, seed: int = 0) -> Variables:
    """Random variables, with the encoder's pretrained ones unless the config declines them."""
    shapes, pretrained = variable_shapes(config), {}
    if config.pretrained and not ENCODERS[config.encoder].trunk:
        wanted = {name: tree["encoder"] for name, tree in shapes.items() if "encoder" in tree}
        pretrained = weights.load(config.encoder, wanted, config.encoder_weights)
    frozen = frozen_variables(config)

    @jax.jit
    def create(key: jax.Array, pretrained: Variables, frozen: Variables) -> Variables:
        variables = _random(config, key) | frozen  # what is replaced is never drawn
        for name, tree in pretrained.items():
            variables[name]["encoder"] = tree
        return variables

    return create(jax.random.key(seed), pretrained, frozen)
