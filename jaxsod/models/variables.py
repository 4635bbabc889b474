"""A network's variables: their shapes, the values that training starts from, and what is frozen."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.models.encoders import weights
from jaxsod.models.layers import Features
from jaxsod.models.network import FROZEN_DTYPE, Images, Network

# Flax's collections: "params", "batch_stats" and, for an encoder with a frozen trunk, "frozen".
Variables = dict[str, Any]

_SHAPE = (1, 32, 32, 3)  # no variable depends on the image size


@registry.cache
def variable_shapes(config: ModelConfig) -> Variables:
    """Of the variables that training changes and checkpoints hold."""
    return jax.eval_shape(lambda: _random(config, jax.random.key(0)))


def initial_variables(config: ModelConfig, seed: int = 0) -> Variables:
    """Random variables, with the encoder's pretrained ones unless the config declines them."""
    encoder, pretrained = registry.encoders[config.encoder], {}
    part = "trunk" if encoder.trunk else "encoder"
    if config.pretrained and encoder.weights and not config.has_frozen_trunk:
        wanted = {
            name: tree[part] for name, tree in variable_shapes(config).items() if part in tree
        }
        pretrained = weights.load(config.encoder, wanted, config.encoder_weights)

    @jax.jit
    def create(key: jax.Array, pretrained: Variables) -> Variables:
        variables = _random(config, key)
        for name, tree in pretrained.items():
            variables[name][part] = tree  # so the random ones are never drawn
        return variables

    # This generator compiles several times faster than the default, once for every layer.
    return create(jax.random.key(seed, impl="unsafe_rbg"), pretrained) | frozen_variables(config)


def frozen_variables(config: ModelConfig) -> Variables:
    """The pretrained trunk, or nothing if the network has no frozen one."""
    if not config.has_frozen_trunk:
        return {}
    loaded = weights.load(config.encoder, _trunk_shapes(config.encoder)[1], config.encoder_weights)
    return {"frozen": {"trunk": loaded["params"]}}


def split_frozen(variables: Variables) -> tuple[Variables, Variables]:
    """Those that training changes, and the rest. Joined by `|`, they are whole again."""
    changing = {name: tree for name, tree in variables.items() if name != "frozen"}
    return changing, {name: tree for name, tree in variables.items() if name not in changing}


def thawed(variables: Variables) -> Variables:
    """A frozen trunk's variables, as the same network has them with `train_trunk`."""
    changing, frozen = split_frozen(variables)
    return changing | {"params": changing["params"] | frozen.get("frozen", {})}


def frozen_features(config: ModelConfig, frozen: Variables, images: Images) -> Features:
    """What `Network` takes as `trunk_features`."""
    encoder: Any = registry.encoders[config.encoder]
    trunk = encoder.trunk(FROZEN_DTYPE)
    return trunk.apply({"params": frozen["frozen"]["trunk"]}, encoder.normalise(images))


@registry.cache
def _trunk_shapes(encoder: str) -> tuple[jax.ShapeDtypeStruct, Variables]:
    trunk = registry.encoders[encoder].trunk(FROZEN_DTYPE)  # type: ignore[misc]
    return jax.eval_shape(lambda: trunk.init_with_output(jax.random.key(0), jnp.zeros(_SHAPE)))


def _random(config: ModelConfig, key: jax.Array) -> Variables:
    features = None
    if config.has_frozen_trunk:
        features = jnp.zeros_like(_trunk_shapes(config.encoder)[0])
    with ops.plain():  # quicker to trace
        return dict(Network(config).init(key, jnp.zeros(_SHAPE), trunk_features=features))
