"""A network's variables: their shapes, the values that training starts from, and what is frozen."""

import json
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.models.encoders import weights
from jaxsod.models.layers import Features
from jaxsod.models.network import FROZEN_DTYPE, Images, Network
from jaxsod.runtime.tracing import remembered, traced_once

# Flax's collections: "params", "batch_stats" and, for an encoder with a frozen trunk, "frozen".
Variables = dict[str, Any]

_SHAPE = (1, 32, 32, 3)  # no variable depends on the image size
_GENERATOR = "unsafe_rbg"  # compiles several times faster than the default, once for every layer


@registry.cache
def variable_shapes(config: ModelConfig) -> Variables:
    """Of the variables that training changes and checkpoints hold."""
    return _shapes(
        lambda: _random(config, jax.random.key(0)), config if config.is_built_in else None
    )


def initial_variables(config: ModelConfig, seed: int = 0) -> Variables:
    """Random variables, with the encoder's pretrained ones unless the config declines them."""
    encoder, pretrained = registry.encoders[config.encoder], {}
    part = "trunk" if encoder.trunk else "encoder"
    if config.pretrained and encoder.weights and not config.has_frozen_trunk:
        wanted = {
            name: tree[part] for name, tree in variable_shapes(config).items() if part in tree
        }
        pretrained = weights.load(config.encoder, wanted, config.encoder_weights)

    def create(key: jax.Array, pretrained: Variables) -> Variables:
        variables = _random(config, jax.random.wrap_key_data(key, impl=_GENERATOR))
        for name, tree in pretrained.items():
            variables[name][part] = tree  # so the random ones are never drawn
        return variables

    program = traced_once(create, lambda: ("initial", config)) if config.is_built_in else create
    key = jax.random.key_data(jax.random.key(seed, impl=_GENERATOR))
    return jax.jit(program)(key, pretrained) | frozen_variables(config)


def frozen_variables(config: ModelConfig) -> Variables:
    """The pretrained trunk, or nothing if the network has no frozen one."""
    if not config.has_frozen_trunk:
        return {}
    shapes = {"params": _trunk_shapes(config.encoder)["params"]}
    loaded = weights.load(config.encoder, shapes, config.encoder_weights)
    return {"frozen": {"trunk": loaded["params"]}}


def split_frozen(variables: Variables) -> tuple[Variables, Variables]:
    """Those that training changes, and the rest. Joined by `|`, they are whole again."""
    changing = {name: tree for name, tree in variables.items() if name != "frozen"}
    return changing, {name: tree for name, tree in variables.items() if name not in changing}


def thawed(variables: Variables) -> Variables:
    """A frozen trunk's variables, as the same network has them with `train_trunk`."""
    changing, frozen = split_frozen(variables)
    return changing | {"params": changing["params"] | frozen.get("frozen", {})}


def frozen_features(name: str, frozen: Variables, images: Images) -> Features:
    """What `Network` takes as `trunk_features`, for the encoder of this name."""
    encoder: Any = registry.encoders[name]
    trunk = encoder.trunk(FROZEN_DTYPE)
    return trunk.apply({"params": frozen["frozen"]["trunk"]}, encoder.normalise(images))


@registry.cache
def _trunk_shapes(encoder: str) -> Variables:
    """Of its "params", and of its "output"."""

    def initialised() -> Variables:
        trunk = registry.encoders[encoder].trunk(FROZEN_DTYPE)  # type: ignore[misc]
        output, variables = trunk.init_with_output(jax.random.key(0), jnp.zeros(_SHAPE))
        return {"output": output, **variables}

    return _shapes(initialised, encoder if registry.encoders.is_built_in(encoder) else None)


def _shapes(make: Callable[[], Variables], key: object) -> Variables:
    """With a key, they are kept on disk, since tracing a network takes longer than running it."""

    def trace() -> bytes:
        flat = flatten_dict(jax.eval_shape(make))
        return json.dumps([(path, x.shape, x.dtype.name) for path, x in flat.items()]).encode()

    if key is None:
        return jax.eval_shape(make)
    rows = json.loads(remembered(key, trace))
    return unflatten_dict(
        {tuple(path): jax.ShapeDtypeStruct(shape, jnp.dtype(name)) for path, shape, name in rows}
    )


def _random(config: ModelConfig, key: jax.Array) -> Variables:
    features = None
    if config.has_frozen_trunk:
        features = jnp.zeros_like(_trunk_shapes(config.encoder)["output"])
    with ops.plain():  # quicker to trace
        images = jnp.zeros((*_SHAPE[:3], config.channels))
        return dict(Network(config).init(key, images, trunk_features=features))
