"""The input pipeline against a PyTorch DataLoader that makes the same batches, on one core."""

import itertools
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.speed.cases import ROOT, median_seconds
from benchmarks.speed.rows import Row, Timing
from jaxsod.config_io import load_config
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.sets import PairSet

CONFIG = load_config("aanet")
BATCHES = 50


def against_data_loader(data_dir: Path) -> Iterator[Row]:
    def time(side: str) -> Timing:
        command = [sys.executable, "-m", __name__, side, data_dir]
        return Timing(float(subprocess.check_output(command, cwd=ROOT).split()[-1]))

    name = f"Input pipeline, {BATCHES * CONFIG.batch_size} pairs on one core"
    yield Row(name, time("jaxsod"), {"DataLoader": time("pytorch")})


class Pairs:
    """Resizes, flips and crops. Like jaxsod's, its batches stay 8-bit."""

    def __init__(self, pairs: PairSet) -> None:
        self.pairs = [(pairs.source.photos[n], pairs.source.masks[n]) for n in pairs.names]

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> list[np.ndarray]:
        size, crop, pair = CONFIG.data.size, CONFIG.data.crop, self.pairs[index]
        left, top, flip = *random.choices(range(size - crop + 1), k=2), random.random() < 0.5
        arrays = []
        for path, mode in zip(pair, ("RGB", "L"), strict=True):
            image = Image.open(path).convert(mode).resize((size, size), Image.Resampling.BILINEAR)
            image = image.crop((left, top, left + crop, top + crop))
            arrays.append(np.array(image.transpose(Image.FLIP_LEFT_RIGHT) if flip else image))
        return arrays


def batches(side: str, pairs: PairSet) -> Iterator[object]:
    if side == "jaxsod":
        from jaxsod.training.inputs.examples import Examples
        from jaxsod.training.inputs.pipeline import training_batches

        return iter(training_batches(Examples(pairs, CONFIG.data), CONFIG))
    from torch.utils.data import DataLoader

    # On one core, a worker process would only add the cost of passing batches.
    loader = DataLoader(Pairs(pairs), CONFIG.batch_size, shuffle=True, drop_last=True)
    return itertools.chain.from_iterable(itertools.repeat(loader))


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    stream = batches(sys.argv[1], Catalogue(Path(sys.argv[2])).open(CONFIG.data.train))
    print(median_seconds(lambda: sum(1 for _ in itertools.islice(stream, BATCHES))))
