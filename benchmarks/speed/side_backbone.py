"""One side of a backbone's training step: "jaxsod" or "eager".

The loss is the mean square of its maps, so that no decoder's time hides the backbone's.
The update is SGD with momentum.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.speed.cases import Case, given_case, report

RATE, MOMENTUM = 1e-6, 0.9


def inputs(case: Case) -> np.ndarray:
    return case.examples()["image"] / np.float32(64) - 2


def loss_of(maps: list[Any]) -> Any:
    return sum((each * each).mean() for each in maps)


def ours(case: Case) -> Callable[[], np.ndarray]:
    import jax
    import optax

    from jaxsod import ops, registry, runtime
    from jaxsod.models.encoders import dinov2, weights
    from jaxsod.models.layers import batch_norm

    runtime.cache_compilations()
    encoder, images = registry.encoders[case.network], jax.device_put(inputs(case))
    if encoder.trunk:
        module = dinov2.DINOv2(**encoder.trunk.keywords)
    else:
        module = encoder.module(batch_norm(train=True), 64)
    shapes = jax.eval_shape(module.init, jax.random.key(0), images)
    variables, optimizer = weights.load(case.network, shapes), optax.sgd(RATE, MOMENTUM)
    state = jax.device_put((variables, optimizer.init(variables)))

    @ops.jit
    def update(state: Any, images: Any) -> Any:
        loss, gradients = jax.value_and_grad(
            lambda variables: loss_of(jax.tree.leaves(module.apply(variables, images)))
        )(state[0])
        updates, moments = optimizer.update(gradients, state[1])
        return (optax.apply_updates(state[0], updates), moments), loss

    def step() -> np.ndarray:
        nonlocal state
        state, loss = jax.block_until_ready(update(state, images))
        return np.asarray(loss)

    return step


def eager(case: Case) -> Callable[[], np.ndarray]:
    import torch

    from benchmarks.backbone_twins import Backbone
    from jaxsod.models.encoders import weights

    network = Backbone(case.network, weights.locate(case.network))
    network.to(memory_format=torch.channels_last)
    images = torch.tensor(inputs(case)).permute(0, 3, 1, 2)
    optimizer = torch.optim.SGD(network.parameters(), RATE, MOMENTUM, fused=True)

    def step() -> np.ndarray:
        optimizer.zero_grad()
        loss = loss_of(network(images))
        loss.backward()
        optimizer.step()
        return loss.numpy(force=True)

    return step


if __name__ == "__main__":
    case = given_case()
    report(case, (eager if "eager" in sys.argv else ours)(case))
