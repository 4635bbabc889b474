"""jaxsod's side of a case. With "plain", the same network on `lax`'s own operations.

With "profile", it also writes its time by kernel.
"""

import contextlib
import json
import pickle
import sys
from typing import Any

import jax
import numpy as np

from benchmarks.speed import kernels
from benchmarks.speed.cases import Case, given_case, report
from jaxsod import ops, runtime
from jaxsod.inference import stage
from jaxsod.models import Network, Variables
from jaxsod.training.optimizers import make_optimizer
from jaxsod.training.step import TrainState, compile_step


def program(case: Case, variables: Variables) -> tuple[Any, tuple[Any, Any]]:
    """The jitted function, and its two arguments."""
    config, batch = case.config(), jax.device_put(case.examples())
    if case.training:
        optimizer = make_optimizer(config.optimizer, total_steps=1000)
        state = jax.jit(lambda variables: TrainState.create(variables, optimizer))(variables)
        one_device = jax.sharding.Mesh(jax.devices()[:1], "batch")
        return compile_step(config, optimizer, one_device), (state, batch)
    network = Network(config.model, case.dtype)
    forward = ops.jit(lambda variables, images: network.apply(variables, images)[0])
    variables = stage.placed(variables, np.dtype(case.dtype))
    return forward, (stage.prepared(config.model, variables, batch["image"]), batch["image"])


def time_case(case: Case) -> None:
    function, (state, batch) = program(case, pickle.loads(case.file("pickle").read_bytes()))
    function = function.lower(state, batch).compile()

    def call() -> jax.Array:
        nonlocal state
        output = function(state, batch)
        if case.training:
            state, output = output[0], output[1]["loss"]
        return output

    def fetch(output: jax.Array) -> np.ndarray:
        jax.block_until_ready(state)
        return np.asarray(output)

    report(case, call, fetch, lambda: jax.devices()[0].memory_stats()["peak_bytes_in_use"])
    if "profile" in sys.argv:
        profile = kernels.profile(call, function.as_text())
        case.file(f"{case.training}.kernels").write_text(json.dumps(profile))


if __name__ == "__main__":
    case = given_case()
    runtime.cache_compilations()
    with ops.plain() if "plain" in sys.argv else contextlib.nullcontext():
        time_case(case)
