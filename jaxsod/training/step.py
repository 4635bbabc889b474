"""The one training step, as a pure function, and its compilation over a device mesh."""

import functools
from collections.abc import Callable
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec

from jaxsod import ops
from jaxsod.config import Config
from jaxsod.models import Network, Variables, split_frozen
from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.runtime import device
from jaxsod.runtime.tracing import traced_once
from jaxsod.training.losses import Scalar, total_loss

# "image": uint8 [batch, height, width, 3]; "mask": uint8 [batch, height, width], 255 for salient;
# and optionally "trunk_features", in place of the state's "frozen" variables.
Batch = dict[str, Any]
Metrics = dict[str, Scalar]
AXIS = "batch"


class TrainState(flax.struct.PyTreeNode):
    step: jax.Array
    variables: Variables
    optimizer_state: optax.OptState
    averaged: Variables | None = None  # of the variables that change, if the config has `ema`

    @classmethod
    def create(cls, variables: Variables, optimizer: optax.GradientTransformation) -> TrainState:
        return cls(jnp.zeros((), jnp.int32), variables, optimizer.init(variables["params"]))

    def model_variables(self) -> Variables:
        """Those that change, as they are validated and used: averaged, if the run averages."""
        return self.averaged or split_frozen(self.variables)[0]


def compute_dtype(config: Config) -> Any:
    return device.fast_dtype() if config.dtype == "auto" else jnp.dtype(config.dtype)


def train_step(
    state: TrainState,
    batch: Batch,
    *,
    config: Config,
    optimizer: optax.GradientTransformation,
    axis_name: str | None = None,
) -> tuple[TrainState, Metrics]:
    """One update. Under `pmap` or `shard_map`, `axis_name` shares gradients and BatchNorm."""
    network, params = Network(config.model, compute_dtype(config)), state.variables["params"]

    def objective(
        params: Any, statistics: Any, batch: Batch, number: Any
    ) -> tuple[Scalar, tuple[Any, Metrics]]:
        outputs, updated = network.apply(
            state.variables | statistics | {"params": params},
            batch["image"],
            train=True,
            axis_name=axis_name,
            trunk_features=batch.get("trunk_features"),
            mutable=list(statistics),
            rngs={"dropout": _key(config, state.step, number, axis_name)},
        )
        masks = batch["mask"] / np.float32(255)
        loss = total_loss(config.loss, config.model.loss_weights, outputs, masks)
        accuracy = ((outputs[0] > 0) == (batch["mask"] > 128)).mean()
        return loss, (updated, {"loss": loss, "accuracy": accuracy})

    def add_pass(
        carry: tuple[Any, Any], part: tuple[Batch, Any]
    ) -> tuple[tuple[Any, Any], Metrics]:
        total, statistics = carry
        gradients, (statistics, metrics) = jax.grad(objective, has_aux=True)(
            params, statistics, *part
        )
        return (optax.tree.add_scale(total, 1 / config.accumulate, gradients), statistics), metrics

    carry = optax.tree.zeros_like(params), {"batch_stats": state.variables.get("batch_stats", {})}
    if config.accumulate == 1:
        (gradients, statistics), metrics = add_pass(carry, (batch, 0))
    else:
        # Every n-th image goes to one pass, so the passes are the same on any number of devices.
        parts = jax.tree.map(
            lambda x: x.reshape(-1, config.accumulate, *x.shape[1:]).swapaxes(0, 1), batch
        )
        (gradients, statistics), metrics = jax.lax.scan(
            add_pass, carry, (parts, jnp.arange(config.accumulate))
        )
        metrics = jax.tree.map(jnp.mean, metrics)
    if axis_name:
        gradients, metrics = jax.lax.pmean((gradients, metrics), axis_name)

    updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, params)
    changed = statistics | {"params": optax.apply_updates(params, updates)}
    variables = {name: changed.get(name, tree) for name, tree in state.variables.items()}
    averaged = _average(state, variables, config.ema) if config.ema else None
    return TrainState(state.step + 1, variables, optimizer_state, averaged), metrics


def _key(config: Config, step: jax.Array, number: Any, axis_name: str | None) -> jax.Array:
    """For a network with dropout. It differs by step, pass and device."""
    device_index = jax.lax.axis_index(axis_name) if axis_name else 0
    return functools.reduce(
        jax.random.fold_in, (step, number, device_index), jax.random.key(config.seed)
    )


def _average(state: TrainState, variables: Variables, decay: float) -> Variables:
    # Early on it forgets sooner, or a short run's model would still be its random start.
    rate = 1 - jnp.minimum(decay, (1 + state.step) / (10 + state.step))
    return optax.incremental_update(split_frozen(variables)[0], state.model_variables(), rate)


def make_mesh() -> Mesh:
    """Every device of every host, along one axis."""
    return Mesh(np.array(jax.devices()), (AXIS,))


def compile_step(
    config: Config, optimizer: optax.GradientTransformation, mesh: Mesh, key: object = None
) -> Callable[[TrainState, Batch], tuple[TrainState, Metrics]]:
    """`train_step` with the batch split over `mesh`. It may overwrite the old state.

    With a `key` that tells its config and optimiser from all others, it is traced only once.
    """
    step: Any = functools.partial(train_step, config=config, optimizer=optimizer)
    if mesh.size > 1:
        step = jax.shard_map(
            functools.partial(step, axis_name=AXIS),
            mesh=mesh,
            in_specs=(PartitionSpec(), PartitionSpec(AXIS)),
            out_specs=PartitionSpec(),
            check_vma=False,  # gradients stay per device until the step averages them, as in pmap
        )
    elif key:
        step = _traced_once(step, key)
    return ops.jit(step, donate_argnums=0 if device.donates_state() else ())


def _traced_once(step: Any, key: object) -> Any:
    def flat_step(state: TrainState, batch: Batch) -> tuple[list[jax.Array], Metrics]:
        state, metrics = step(state, batch)
        return jax.tree.leaves(state), metrics

    def train_step(state: TrainState, batch: Batch) -> tuple[TrainState, Metrics]:
        whole_key = key, optax.__version__, tuned_for_cpu()
        leaves, metrics = traced_once(flat_step, lambda: whole_key)(state, batch)
        return jax.tree.unflatten(jax.tree.structure(state), leaves), metrics

    return train_step
