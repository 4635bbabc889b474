import dataclasses
import functools
import types

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsod import register_network
from jaxsod.config import ModelConfig, settings
from jaxsod.config_io import load_config, with_overrides
from jaxsod.data.scenes import scene
from jaxsod.images import resize
from jaxsod.models import Network, initial_variables
from jaxsod.models.layers import Norm
from jaxsod.training import step as step_module
from jaxsod.training.optimizers import make_optimizer
from jaxsod.training.step import AXIS, TrainState, compile_step, compute_dtype, train_step

BATCH = {
    name: np.stack([resize(scene(seed)[i], 64, 64) for seed in range(4)])
    for i, name in enumerate(("image", "mask"))
}
SHARE = BATCH["mask"].mean() / 255
BEST_CONSTANT = -SHARE * np.log(SHARE) - (1 - SHARE) * np.log(1 - SHARE)  # the loss of not looking


@pytest.fixture(scope="module")
def config(tiny):
    return load_config(str(tiny))


@pytest.fixture(scope="module")
def optimizer(config):
    return make_optimizer(config.optimizer, 100)


@pytest.fixture(scope="module")
def first_state(config, optimizer):
    create = jax.jit(lambda variables: TrainState.create(variables, optimizer))
    return jax.device_get(create(initial_variables(config.model)))


@pytest.fixture(scope="module")
def run(config, optimizer, first_state):
    @functools.cache
    def compiled(devices, **overrides):
        mesh = Mesh(np.array(jax.devices()[:devices]), (AXIS,))
        return compile_step(with_overrides(config, overrides), optimizer, mesh), mesh

    def run_steps(steps, devices=1, batch=BATCH, **overrides):
        step, mesh = compiled(devices, **overrides)
        state, losses = jax.device_put(first_state, NamedSharding(mesh, PartitionSpec())), []
        for _ in range(steps):
            state, metrics = step(state, batch)
            losses.append(float(metrics["loss"]))
        return jax.device_get(state), losses

    return run_steps


def test_two_devices_match_one(run):
    chex.assert_trees_all_close(run(2, devices=2), run(2, devices=1), atol=2e-5)


def test_pmap_matches_the_mesh_and_learns(run, config, optimizer, first_state):
    step = functools.partial(train_step, config=config, optimizer=optimizer, axis_name="devices")
    step = jax.pmap(step, axis_name="devices")
    state = jax.tree.map(lambda x: np.stack([x, x]), first_state)
    batch = jax.tree.map(lambda x: x.reshape(2, 2, *x.shape[1:]), BATCH)
    losses = []
    for _ in range(40):
        state, metrics = step(state, batch)
        losses.append(np.asarray(metrics["loss"])[0])
    np.testing.assert_allclose(losses[:3], run(3)[1], atol=1e-5)
    assert losses[-1] < BEST_CONSTANT


def test_the_step_compiles_once_and_keeps_its_types(run, first_state, monkeypatch):
    chex.clear_trace_counter()
    monkeypatch.setattr(step_module, "train_step", chex.assert_max_traces(train_step, n=1))
    state, losses = run(40, dtype="bfloat16")
    chex.assert_trees_all_equal_shapes_and_dtypes(state, first_state)
    assert losses[0] == pytest.approx(run(1)[1][0], abs=0.02)
    assert losses[0] != run(1)[1][0]
    assert losses[-1] < BEST_CONSTANT


def test_dropout_follows_the_step_and_is_off_outside_training(config, optimizer):
    @settings
    class DropConfig(ModelConfig):
        name: str = "drop"

    class Drop(nn.Module):
        config: DropConfig
        norm: Norm

        @nn.compact
        def __call__(self, features, size):
            ones = jnp.ones((len(features[0]), *size))
            return [nn.Dropout(0.5, deterministic=not self.has_rng("dropout"))(ones)]

    register_network(DropConfig, Drop)
    config = dataclasses.replace(config, model=DropConfig(encoder="two_layers"))
    state = TrainState.create(initial_variables(config.model), optimizer)
    step = jax.jit(functools.partial(train_step, config=config, optimizer=optimizer))
    first, again, later = (step(state.replace(step=n), BATCH)[1]["loss"] for n in (0, 0, 1))
    assert first == again != later
    assert (Network(config.model).apply(state.variables, BATCH["image"])[0] == 1).all()


def test_accumulation_averages_the_gradients_of_its_passes(run):
    """SGD's first update is linear in the gradient. Doubling a half keeps its batch statistics."""
    halves = [jax.tree.map(lambda x, i=i: x[[i, i + 2] * 2], BATCH) for i in (0, 1)]
    separate = [run(1, batch=half)[0].variables["params"] for half in halves]
    expected = jax.tree.map(lambda a, b: (a + b) / 2, *separate)
    together = run(1, devices=2, accumulate=2)[0].variables["params"]
    chex.assert_trees_all_close(together, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("platform", "capability", "expected"),
    [
        ("cpu", None, "float32"),
        ("gpu", "7.5", "float32"),
        ("gpu", "8.0", "bfloat16"),
        ("gpu", "12.0", "bfloat16"),
    ],
)
def test_bfloat16_is_the_default_from_capability_8(
    config, monkeypatch, platform, capability, expected
):
    device = types.SimpleNamespace(platform=platform, compute_capability=capability)
    monkeypatch.setattr(jax, "local_devices", lambda: [device])
    assert compute_dtype(config) == expected
