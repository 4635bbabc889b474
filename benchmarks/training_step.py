"""A training step of each full-size network against its PyTorch twin, in float32 on the CPU.

    python benchmarks/training_step.py [--networks aanet sdcnet] [--steps 3]

Both sides start from the same weights and batch, with the recipe's loss and optimiser, and must
reach the same losses. Each runs alone in its own process. PyTorch is timed twice: as it comes, and
with the allocator setting that `jaxsod train` applies, which speeds it up as well.
"""

import argparse
import dataclasses
import json
import statistics
import sys
import time
from collections.abc import Callable

import jax
import numpy as np
from processes import measure

from jaxsod import images, runtime
from jaxsod.config import Config
from jaxsod.config_io import load_config
from jaxsod.data.scenes import scene
from jaxsod.models import Variables, initial_variables
from jaxsod.models.network import normalise
from jaxsod.training.optimizers import make_optimizer
from jaxsod.training.step import Batch, TrainState, compile_step, make_mesh

SIDES = ("jaxsod", "PyTorch", "PyTorch, same allocator")
WARM_UP = 2


def jaxsod_step(config: Config, variables: Variables, batch: Batch) -> Callable[[], float]:
    optimizer = make_optimizer(config.optimizer, total_steps=1000)
    state = jax.jit(lambda variables: TrainState.create(variables, optimizer))(variables)
    compiled = compile_step(config, optimizer, make_mesh())

    def step() -> float:
        nonlocal state
        state, metrics = jax.block_until_ready(compiled(state, batch))
        return float(metrics["loss"])

    return step


def pytorch_step(config: Config, variables: Variables, batch: Batch) -> Callable[[], float]:
    import torch
    import twins

    network, recipe = twins.Network(config.model.name).load_variables(variables), config.optimizer
    groups = [
        {"params": part.parameters(), "lr": scale * recipe.learning_rate}
        for part, scale in ((network.encoder, recipe.encoder_rate_scale), (network.decoder, 1))
    ]
    optimizer: torch.optim.Optimizer
    if recipe.name == "sgd":
        options = {"momentum": recipe.momentum, "weight_decay": recipe.weight_decay}
        optimizer = torch.optim.SGD(groups, fused=True, **options)
    else:
        optimizer = torch.optim.Adam(groups, betas=(recipe.momentum, recipe.beta2), fused=True)
    photos = torch.tensor(np.asarray(normalise(batch["image"]))).permute(0, 3, 1, 2)
    masks, bce = torch.tensor(batch["mask"]) / 255, torch.nn.BCEWithLogitsLoss()

    def step() -> float:
        optimizer.zero_grad()
        outputs = zip(config.model.loss_weights, network(photos), strict=True)
        loss = torch.stack([weight * bce(logits, masks) for weight, logits in outputs]).sum()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def time_side(name: str, side: str, steps: int) -> None:
    if side != "PyTorch":
        runtime.keep_freed_memory()
    jax.config.update("jax_platforms", "cpu")
    runtime.cache_compilations()
    config = load_config(name)
    constant_rate = dataclasses.replace(config.optimizer, schedule="steps", warmup=0, drops=())
    config = dataclasses.replace(config, optimizer=constant_rate)
    size = config.data.crop or config.data.size
    pairs = [[images.resize(x, size, size) for x in scene(i)] for i in range(config.batch_size)]
    batch = dict(zip(("image", "mask"), map(np.stack, zip(*pairs, strict=True)), strict=True))
    make_step = jaxsod_step if side == "jaxsod" else pytorch_step
    step = make_step(config, initial_variables(config.model), batch)

    losses, seconds = [], []
    for _ in range(WARM_UP + steps):
        started = time.perf_counter()
        losses.append(step())
        seconds.append(time.perf_counter() - started)
    print(json.dumps({"losses": losses[:2], "seconds": statistics.median(seconds[WARM_UP:])}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", default=["aanet", "sdcnet"])
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        return time_side(arguments.networks[0], arguments.side, arguments.steps)

    print("| Network | Side | Step | Over jaxsod's | Peak memory |\n|---|---|--:|--:|--:|")
    for name in arguments.networks:
        results = {}
        for side in SIDES:
            options = "--networks", name, "--side", side, "--steps", arguments.steps
            cost = measure([sys.executable, __file__, *options])
            result = results[side] = json.loads(cost.output)
            ours = results["jaxsod"]
            np.testing.assert_allclose(result["losses"], ours["losses"], rtol=0.01)
            seconds, ratio = result["seconds"], result["seconds"] / ours["seconds"]
            row = f"{seconds:.2f} s | {ratio:.2f}× | {cost.megabytes / 1000:.1f} GB"
            print(f"| {name} | {side} | {row} |", flush=True)


if __name__ == "__main__":
    main()
