"""From records to training batches. A batch depends only on the seed and the step."""

import itertools
from collections.abc import Callable, Generator
from typing import Any

import grain
import numpy as np

from jaxsod.config import Config
from jaxsod.images import resize
from jaxsod.parallel import thread_map
from jaxsod.runtime import device
from jaxsod.training.inputs.augmentation import augment, draw_flip
from jaxsod.training.inputs.examples import Examples
from jaxsod.training.inputs.workers import process_map


def training_batches(
    examples: Examples,
    config: Config,
    first_step: int = 0,
    host: int = 0,
    hosts: int = 1,
    trunk_features: Callable[[int, bool], np.ndarray] | None = None,
) -> Generator[dict[str, Any]]:
    """One host's share of each batch, without end. "index" says which examples it holds."""

    data, seed = config.data, config.seed  # a worker process may not know the config's network

    def load(index: int, rng: np.random.Generator) -> dict[str, Any]:
        flip = draw_flip(data, rng)
        pair = examples.pair(index, None if trunk_features else rng)
        photo, mask = augment(*pair, data, flip, rng)
        example = {"index": index, "image": examples.with_hint(photo, mask, rng), "mask": mask}
        if trunk_features:
            example["trunk_features"] = trunk_features(index, flip)
        return example

    # Grain's own endless length overflows when a batch is one example.
    epochs = 2**60 // len(examples)
    stream = grain.MapDataset.range(len(examples)).seed(seed).shuffle().repeat(epochs)
    shares = stream.random_map(load).batch(config.batch_size // hosts)
    if sides := data.scaled_sides():

        def rescale(position: int, share: dict[str, Any]) -> dict[str, Any]:
            side = int(np.random.default_rng([seed, position // hosts]).choice(sides))
            return share | {
                key: np.stack([resize(pixels, side, side) for pixels in share[key]])
                for key in ("image", "mask")
            }

        shares = shares.map_with_index(rescale)
    own = shares[first_step * hosts + host :: hosts]
    # Drawing views is mostly Python, of which one process cannot do enough to feed an accelerator.
    if examples.are_views and device.leaves_cores_free():
        yield from process_map(own.__getitem__, itertools.count())
    else:
        yield from thread_map(own.__getitem__, itertools.count())
