"""From records to training batches. A batch depends only on the seed and the step."""

from collections.abc import Callable
from typing import Any

import grain
import numpy as np

from jaxsod.config import Config
from jaxsod.images import resize
from jaxsod.parallel import core_count
from jaxsod.training.inputs.augmentation import augment, draw_flip
from jaxsod.training.inputs.examples import Examples


def training_batches(
    examples: Examples,
    config: Config,
    first_step: int = 0,
    host: int = 0,
    hosts: int = 1,
    trunk_features: Callable[[int, bool], np.ndarray] | None = None,
) -> grain.IterDataset:
    """One host's share of each batch, without end. "index" says which examples it holds."""

    def load(index: int, rng: np.random.Generator) -> dict[str, Any]:
        flip = draw_flip(config.data, rng)
        photo, mask = augment(*examples.pair(index, rng), config.data, flip, rng)
        example = {"index": index, "image": examples.with_hint(photo, mask, rng), "mask": mask}
        if trunk_features:
            example["trunk_features"] = trunk_features(index, flip)
        return example

    # Grain's own endless length overflows when a batch is one example.
    epochs = 2**60 // len(examples)
    stream = grain.MapDataset.range(len(examples)).seed(config.seed).shuffle().repeat(epochs)
    shares = stream.random_map(load).batch(config.batch_size // hosts)
    if sides := config.data.scaled_sides():

        def rescale(position: int, share: dict[str, Any]) -> dict[str, Any]:
            side = np.random.default_rng([config.seed, position // hosts]).choice(sides)
            return share | {
                key: np.stack([resize(pixels, side, side) for pixels in share[key]])
                for key in ("image", "mask")
            }

        shares = shares.map_with_index(rescale)
    threads = min(core_count(), 16)
    return shares[first_step * hosts + host :: hosts].to_iter_dataset(
        grain.ReadOptions(num_threads=threads, prefetch_buffer_size=threads)
    )
