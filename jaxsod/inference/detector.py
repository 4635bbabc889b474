"""A trained network, ready to take photos."""

import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
import jax
import numpy as np
from jaxtyping import Float32, UInt8

from jaxsod import images, ops, registry
from jaxsod.config import ModelConfig
from jaxsod.images import ImageSource, Photo, Rgb
from jaxsod.inference import matting
from jaxsod.models import Network, Variables
from jaxsod.models.encoders.encoder import Images
from jaxsod.models.layers import Logits
from jaxsod.parallel import batched, thread_map
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device

Item = TypeVar("Item")
Coarse = Float32[np.ndarray, "size size"]  # logits, at the network's own size
Mask = Float32[np.ndarray, "height width"]
Rgba = UInt8[np.ndarray, "height width 4"]

_LARGEST_UNREFINED = 640  # up to this side, a photo shows little that the network did not see

log = logging.getLogger(__name__)


@registry.cache
def _compiled(config: ModelConfig) -> Callable[[Variables, Images], Logits]:
    """Shared by all detectors of one network, so that each validation does not compile it again."""

    def forward(variables: Variables, batch: Images) -> Logits:
        with device.true_float32():
            return Network(config).apply(variables, batch)[0]

    return ops.jit(forward)


class Detector:
    """Call it with a path, a PIL image or an RGB array to get the mask of its salient object."""

    def __init__(self, model: TrainedModel, refine: bool | None = None) -> None:
        self.model, self.refine = model, model.config.refine if refine is None else refine
        self._forward = _compiled(model.config)
        self._variables = jax.device_put(model.variables)

    def __call__(self, image: ImageSource) -> Mask:
        """The probability that each pixel of the upright photo is salient."""
        photo = read_still(image)
        return self.mask(photo, self.logits(photo))

    def cutout(self, image: ImageSource) -> Rgba:
        """The upright photo, with its background transparent."""
        photo = read_still(image)
        return self.cut(photo, self.logits(photo))

    def logits(self, photo: Photo) -> Coarse:
        return self._logits([self.network_input(photo)])[0]

    def network_input(self, photo: Photo) -> Rgb:
        return images.resize(photo.visible(), self.model.size, self.model.size)

    def stream(self, inputs: Iterable[tuple[Item, Rgb]]) -> Iterator[tuple[Item, Coarse]]:
        """Replaces each network input by its logits, in order."""

        def run(batch: list[tuple[Item, Rgb]], size: int) -> Iterable[tuple[Item, Coarse]]:
            items, pixels = zip(*batch, strict=True)
            padding = pixels[:1] * (size - len(pixels))  # one shape, so one compilation
            return zip(items, self._logits([*pixels, *padding]), strict=False)

        batches = batched(inputs, device.inference_batch_size())
        for first in itertools.islice(batches, 1):
            yield from run(first, len(first))
            rest = thread_map(functools.partial(run, size=len(first)), batches, most_threads=2)
            yield from itertools.chain.from_iterable(rest)  # now that it is compiled

    def refines(self, photo: Photo) -> bool:
        return self.refine and max(photo.pixels.shape) > _LARGEST_UNREFINED

    def mask(self, photo: Photo, logits: Coarse) -> Mask:
        coarse = _sigmoid(logits)
        if self.refines(photo):
            mask = matting.refine(photo.pixels, coarse)
        else:
            mask = cv2.resize(coarse, photo.pixels.shape[1::-1])
        return mask if photo.alpha is None else mask * (photo.alpha / np.float32(255))

    def cut(self, photo: Photo, logits: Coarse) -> Rgba:
        alpha = images.quantise(self.mask(photo, logits))
        return matting.cut_out(photo.pixels, alpha, _sigmoid(logits))

    def _logits(self, pixels: list[Rgb]) -> Float32[np.ndarray, "batch size size"]:
        return np.asarray(self._forward(self._variables, np.stack(pixels)))


def read_still(source: ImageSource) -> Photo:
    photo = images.read_photo(source)
    if photo.frames > 1:
        name = source if isinstance(source, str | os.PathLike) else "The image"
        log.warning("%s has %d frames, and only one is used.", name, photo.frames)
    return photo


def _sigmoid(logits: Coarse) -> Coarse:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
