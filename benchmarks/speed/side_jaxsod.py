"""jaxsod's side of a case. With "plain", the same network on `lax`'s own operations."""

import contextlib
import pickle
import sys
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.speed.cases import Case, given_case, report
from jaxsod import ops, runtime
from jaxsod.models import Network, Variables
from jaxsod.training.optimizers import make_optimizer
from jaxsod.training.step import TrainState, compile_step


def training(case: Case, variables: Variables) -> Callable[[], np.ndarray]:
    config, batch = case.config(), jax.device_put(case.examples())
    optimizer = make_optimizer(config.optimizer, total_steps=1000)
    state = jax.jit(lambda variables: TrainState.create(variables, optimizer))(variables)
    compiled = compile_step(config, optimizer, jax.sharding.Mesh(jax.devices()[:1], "batch"))

    def step() -> np.ndarray:
        nonlocal state
        state, metrics = jax.block_until_ready(compiled(state, batch))
        return np.asarray(metrics["loss"])

    return step


def inference(case: Case, variables: Variables) -> Callable[[], np.ndarray]:
    network, images = (
        Network(case.config().model, case.dtype),
        jnp.asarray(case.examples()["image"]),
    )
    # Kernels are cast once, as they are in the frozen twin.
    variables = jax.tree.map(
        lambda x: jnp.asarray(x, case.dtype if x.ndim > 1 else None), variables
    )
    compiled = ops.jit(lambda variables, images: network.apply(variables, images)[0])
    return lambda: np.asarray(compiled(variables, images))


if __name__ == "__main__":
    case = given_case()
    runtime.cache_compilations()
    with ops.plain() if "plain" in sys.argv else contextlib.nullcontext():
        make = training if case.training else inference
        call = make(case, pickle.loads(case.file("pickle").read_bytes()))
        report(case, call, lambda: jax.devices()[0].memory_stats()["peak_bytes_in_use"])
