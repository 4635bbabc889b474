"""What a model costs to run, as papers report it."""

import time
from typing import Any

import jax
import numpy as np

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.inference.detector import Detector
from jaxsod.models import Network
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device

_LEAST_PASSES, _LEAST_SECONDS = 4, 0.5


def size_of(model: TrainedModel) -> dict[str, int]:
    """Its weights, a frozen encoder's included, and the arithmetic of one image."""
    weights = {name: tree for name, tree in model.variables.items() if name != "batch_stats"}
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), model.variables)
    leaves, structure = jax.tree.flatten(shapes)
    return {
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(weights)),
        "flops": _flops(model.config, model.size, structure, tuple(leaves)),
    }


def images_per_second(detector: Detector) -> float:
    """Of the network alone, fed as `predict` feeds it."""
    count = _LEAST_PASSES * device.inference_batch_size()
    inputs = [(None, np.zeros((detector.model.size, detector.model.size, 3), np.uint8))] * count
    list(detector.stream(inputs))  # which may compile
    done, began = 0, time.perf_counter()
    while not done or time.perf_counter() - began < _LEAST_SECONDS:
        done += len(list(detector.stream(inputs)))
    return done / (time.perf_counter() - began)


@registry.cache
def _flops(
    config: ModelConfig,
    size: int,
    structure: jax.tree_util.PyTreeDef,
    leaves: tuple[jax.ShapeDtypeStruct, ...],
) -> int:
    """Of the network as it is defined, whatever a lowering then saves. A multiply-add is two."""
    forward = jax.jit(lambda variables, images: Network(config).apply(variables, images)[0])
    with ops.plain(), jax.default_device(jax.local_devices(backend="cpu")[0]):
        images = jax.ShapeDtypeStruct((1, size, size, 3), np.uint8)
        costs: Any = forward.lower(jax.tree.unflatten(structure, leaves), images).cost_analysis()
    return round(costs["flops"])
