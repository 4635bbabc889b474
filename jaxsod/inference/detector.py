"""A trained network, ready to take photos."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
import jax
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod import images, ops
from jaxsod.config import ModelConfig
from jaxsod.images import ImageSource, Photo, Rgb
from jaxsod.inference import matting
from jaxsod.models import Network, Variables
from jaxsod.models.layers import Logits
from jaxsod.models.network import Images
from jaxsod.parallel import batched, thread_map
from jaxsod.runs.model import TrainedModel

Item = TypeVar("Item")
Coarse = Float32[np.ndarray, "size size"]  # logits, at the network's own size
Mask = Float32[np.ndarray, "height width"]
Rgba = UInt8[np.ndarray, "height width 4"]

# Benchmark photos are all smaller than this, so their scores are the network's own.
_LARGEST_UNREFINED = 640


@functools.cache
def _compiled(config: ModelConfig) -> Callable[[Variables, Images], Logits]:
    """Shared by all detectors of one network, so that each validation does not compile it again."""
    return ops.jit(lambda variables, batch: Network(config).apply(variables, batch)[0])


class Detector:
    """Call it with a path, a PIL image or an RGB array to get the mask of its salient object."""

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        self._forward = _compiled(model.config)
        self._variables = jax.device_put(model.variables)
        # A CPU gains nothing from batches, and is kept busiest by two single images at once.
        self._batch_size = 1 if jax.default_backend() == "cpu" else 8

    def __call__(self, image: ImageSource) -> Mask:
        """The probability that each pixel of the upright photo is salient."""
        photo = images.read_photo(image)
        return self.mask(photo, self.logits(photo))

    def cutout(self, image: ImageSource) -> Rgba:
        """The upright photo, with its background transparent."""
        photo = images.read_photo(image)
        return self.cut(photo, self.logits(photo))

    def logits(self, photo: Photo) -> Coarse:
        return self._logits([self.network_input(photo)])[0]

    def network_input(self, photo: Photo) -> Rgb:
        return images.resize(photo.visible(), self.model.size, self.model.size)

    def stream(self, inputs: Iterable[tuple[Item, Rgb]]) -> Iterator[tuple[Item, Coarse]]:
        """Replaces each network input by its logits, in order."""

        def run(batch: list[tuple[Item, Rgb]]) -> Iterable[tuple[Item, Coarse]]:
            items, pixels = zip(*batch, strict=True)
            return zip(items, self._logits(list(pixels)), strict=False)

        batches = batched(inputs, self._batch_size)
        yield from (result for batch in itertools.islice(batches, 1) for result in run(batch))
        for results in thread_map(run, batches, most_threads=2):  # now that it is compiled
            yield from results

    def mask(self, photo: Photo, logits: Coarse) -> Mask:
        height, width, _ = photo.pixels.shape
        coarse = _sigmoid(logits)
        if max(height, width) > _LARGEST_UNREFINED:
            mask = matting.refine(photo.pixels, coarse)
        else:
            mask = cv2.resize(coarse, (width, height))
        return mask if photo.alpha is None else mask * (photo.alpha / np.float32(255))

    def cut(self, photo: Photo, logits: Coarse) -> Rgba:
        alpha = images.quantise(self.mask(photo, logits))
        return matting.cut_out(photo.pixels, alpha, _sigmoid(logits))

    def _logits(self, pixels: list[Rgb]) -> Float32[np.ndarray, "batch size size"]:
        padding = pixels[:1] * (self._batch_size - len(pixels))  # one shape, so one compilation
        return np.asarray(self._forward(self._variables, np.stack(pixels + padding)))


def _sigmoid(logits: Coarse) -> Coarse:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
