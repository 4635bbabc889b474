"""What a model costs to run, as papers report it."""

import time
from typing import Any

import jax
import numpy as np

from jaxsod import images, ops, registry
from jaxsod.config import ModelConfig
from jaxsod.data.scenes import scene
from jaxsod.inference.detector import Detector
from jaxsod.models import Network
from jaxsod.parallel import thread_map
from jaxsod.runs.loading import refiner_of
from jaxsod.runtime import device

_LEAST_PASSES, _LEAST_SECONDS = 4, 0.5


def size_of(detector: Detector) -> dict[str, int]:
    """The weights of the stages that it runs, and their arithmetic for one square of its size."""
    model, parameters, flops = detector.model, 0, 0
    later = model.later | {"refiner": refiner_of(model)} if detector.refine else {}
    for stage in (model, *later.values()):
        uncounted = ["batch_stats"] + ["frozen"] * (
            stage is not model and stage.shares_trunk(model)
        )
        weights = [tree for name, tree in stage.variables.items() if name not in uncounted]
        parameters += sum(leaf.size for leaf in jax.tree.leaves(weights))
        leaves, structure = jax.tree.flatten(stage.variables)
        shapes = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves)
        side = model.size if stage.config.stage == "refiner" else stage.size
        flops += _flops(stage.config, side, structure, shapes)
    return {"parameters": parameters, "flops": flops}


def images_per_second(detector: Detector) -> float:
    """From squares of its size to their maps, fed as `predict` feeds it."""
    photo = images.Photo(images.resize(scene(0)[0], detector.model.size, detector.model.size))
    inputs = [(photo, photo.pixels)] * (_LEAST_PASSES * device.inference_batch_size())

    def run() -> int:
        return len(list(thread_map(lambda both: detector.mask(*both), detector.stream(inputs))))

    run()  # which may compile
    done, began = 0, time.perf_counter()
    while not done or time.perf_counter() - began < _LEAST_SECONDS:
        done += run()
    return done / (time.perf_counter() - began)


@registry.cache
def _flops(
    config: ModelConfig,
    size: int,
    structure: jax.tree_util.PyTreeDef,
    leaves: tuple[jax.ShapeDtypeStruct, ...],
) -> int:
    """Of the network as it is defined, whatever a lowering then saves. A multiply-add is two."""
    forward = jax.jit(lambda variables, batch: Network(config).apply(variables, batch)[0])
    with ops.plain(), jax.default_device(jax.local_devices(backend="cpu")[0]):
        batch = jax.ShapeDtypeStruct((1, size, size, config.channels), np.uint8)
        costs: Any = forward.lower(jax.tree.unflatten(structure, leaves), batch).cost_analysis()
    return round(costs["flops"])
