"""The state that a run starts from: fresh, another model's, or its own latest checkpoint."""

from typing import Any

import jax
import numpy as np
import optax
from jax.sharding import Sharding

from jaxsod import config_io
from jaxsod.config import Config
from jaxsod.data.overlap import Seen
from jaxsod.errors import UserError, listing
from jaxsod.models import Variables, initial_variables, split_frozen, variable_shapes
from jaxsod.models.variables import thawed
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.loading import load_model
from jaxsod.training.step import TrainState


def first_variables(config: Config) -> tuple[Variables, Seen]:
    """The variables at step 0, and the photos that they have already seen."""
    if not config.init_from:
        return initial_variables(config.model, config.seed), Seen()
    model = load_model(config.init_from, config.model.encoder_weights)
    free: tuple[str, ...] = ("pretrained", "encoder_weights", "loss_weights", "refine")
    free += ("train_trunk",) if config.model.train_trunk else ()
    changes = [
        f"model.{name}: {theirs!r} there, {ours!r} here"
        for name, theirs, ours in config_io.changed_fields(model.config, config.model, free)
    ]
    if changes:
        raise UserError(
            f"{config.init_from} is another network than the config's. "
            f"Use its config, or override these fields:{listing(changes)}"
        )
    variables = thawed(model.variables) if config.model.train_trunk else model.variables
    return variables, model.trained_on


def first_state(
    config: Config, optimizer: optax.GradientTransformation, variables: Variables
) -> TrainState:
    """With its average in place from the start, so that the step compiles once."""
    state = TrainState.create(variables, optimizer)
    return state.replace(averaged=variables) if config.ema else state


def saved_items(state: TrainState) -> dict[str, object]:
    """What a checkpoint holds. A frozen trunk is left out, since it is the same at every step."""
    items = {"variables": state.model_variables(), "optimizer": state.optimizer_state}
    return items | ({"unaveraged": split_frozen(state.variables)[0]} if state.averaged else {})


def restored_state(
    config: Config,
    optimizer: optax.GradientTransformation,
    checkpoints: Checkpoints,
    step: int,
    sharding: Sharding,
) -> TrainState:
    shapes = jax.eval_shape(
        lambda v: first_state(config, optimizer, v), variable_shapes(config.model)
    )
    like = jax.tree.map(lambda leaf: leaf.update(sharding=sharding), saved_items(shapes))
    items = checkpoints.restore(step, like)
    state = TrainState(replicate(np.int32(step), sharding), items["variables"], items["optimizer"])
    if config.ema:
        return state.replace(variables=items["unaveraged"], averaged=items["variables"])
    return state


def replicate(tree: Any, sharding: Sharding) -> Any:
    """Puts a copy of `tree`, which every host holds, on every device."""
    return jax.make_array_from_process_local_data(sharding, jax.device_get(tree))
