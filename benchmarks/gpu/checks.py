"""One network's checks: `python -m benchmarks.gpu.checks NETWORK` prints them as JSON.

It compares outputs and gradients with the CPU's in float32, then trains in bfloat16 on generated
scenes. The network is narrow, so that the CPU's share takes seconds.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from benchmarks.speed.cases import NARROW, Case
from jaxsod import ops
from jaxsod.config import Config
from jaxsod.config_io import load_config, with_overrides
from jaxsod.data.catalogue import Catalogue
from jaxsod.evaluation.models import evaluate
from jaxsod.inference.detector import Detector
from jaxsod.models import Network, initial_variables
from jaxsod.runs.loading import load_model
from jaxsod.training.loop import train
from jaxsod.training.losses import total_loss

SMALL = NARROW | {
    "data.train": "scenes:train",
    "data.test": (),
    "data.size": 64,
    "data.crop": None,
    "optimizer.name": "adam",
    "optimizer.learning_rate": 5e-3,
    "optimizer.encoder_rate_scale": 1,
    "max_steps": 200,
    "validate_every": 200,
    "dtype": "bfloat16",
}


def differences(config: Config) -> Iterator[float]:
    """Of the outputs, then the gradients, on the default device, relative to the CPU's."""
    network, batch = Network(config.model), Case("", True, "", 4, 64, "", "").examples()

    def loss(variables: dict) -> tuple[jax.Array, list[jax.Array]]:
        outputs, _ = network.apply(variables, batch["image"], train=True, mutable="batch_stats")
        return total_loss("bce", config.model.loss_weights, outputs, batch["mask"] / 255), outputs

    with jax.default_device(jax.devices("cpu")[0]):
        variables = jax.device_get(initial_variables(config.model))
    gradient = jax.grad(loss, has_aux=True)
    with jax.default_matmul_precision("highest"):  # or a GPU would round to TensorFloat-32
        found = jax.device_get(ops.jit(gradient)(variables))
        with ops.plain():
            on_cpu = jax.device_put(variables, jax.devices("cpu")[0])
            expected = jax.device_get(jax.jit(gradient)(on_cpu))
    for part in (1, 0):
        ours, theirs = (np.asarray(ravel_pytree(tree[part])[0]) for tree in (found, expected))
        yield float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def trained_error(config: Config) -> float:
    with tempfile.TemporaryDirectory() as folder:
        train(config, Path(folder))
        return evaluate(Detector(load_model(folder)), Catalogue().open("scenes:test")).scores["mae"]


if __name__ == "__main__":
    config = with_overrides(load_config(sys.argv[1]), SMALL)
    limits = {"outputs differ by": 1e-3, "gradients differ by": 0.02, "trained MAE": 0.1}
    values = (*differences(config), trained_error(config))
    results = [
        {"check": f"{sys.argv[1]}, {check}", "value": value, "limit": limit}
        for (check, limit), value in zip(limits.items(), values, strict=True)
    ]
    print(json.dumps(results))
