"""The state that a run starts from: fresh, another model's, or its own latest checkpoint."""

import dataclasses
import functools
import operator
from typing import Any

import jax
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.sharding import Sharding

from jaxsod import config_io
from jaxsod.config import Config, Stage
from jaxsod.data.overlap import Seen
from jaxsod.errors import UserError, listing
from jaxsod.models import Variables, initial_variables, split_frozen, variable_shapes
from jaxsod.models.variables import thawed
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.loading import load_model
from jaxsod.runs.model import TrainedModel
from jaxsod.training.step import TrainState


def first_model(config: Config) -> tuple[Variables, dict[Stage, TrainedModel], Seen]:
    """The variables at step 0, the model's other stages, and the photos that all have seen."""
    names = filter(None, dict.fromkeys([config.init_from, config.follows]))
    models = {name: load_model(name, config.model.encoder_weights) for name in names}
    seen = functools.reduce(operator.or_, (m.trained_on for m in models.values()), Seen())
    joined = config.follows or config.init_from
    others = models[joined].stages() if joined else {}
    others.pop(config.model.stage, None)
    if config.model.stage == "first":  # which is to learn what the user's masks call the object
        others = {name: _trusting(stage) for name, stage in others.items()}
    if not config.init_from:
        return initial_variables(config.model, config.seed), others, seen
    model = models[config.init_from]
    return _taken_over(model.later.get(config.model.stage, model), config), others, seen


def _trusting(stage: TrainedModel) -> TrainedModel:
    return dataclasses.replace(stage, config=dataclasses.replace(stage.config, trust=1))


def _taken_over(model: TrainedModel, config: Config) -> Variables:
    free: tuple[str, ...] = ("pretrained", "encoder_weights", "loss_weights", "stage", "trust")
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
    if model.config.stage == config.model.stage:
        return variables
    # The layers that read the hint are new.
    fresh, known = map(flatten_dict, (initial_variables(config.model, config.seed), variables))
    return unflatten_dict(fresh | {k: v for k, v in known.items() if v.shape == fresh[k].shape})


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
