"""What the rest of jaxsod knows of an encoder."""

import dataclasses
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt8

from jaxsod.models.layers import Features

Images = UInt8[Array | np.ndarray, "batch height width channels"]  # RGB, and any hint


@dataclasses.dataclass(frozen=True)
class Weights:
    """A `model.safetensors` on Hugging Face, in PyTorch's layout."""

    repository: str
    revision: str  # pinned, so that a run means the same weights next year
    licence: str
    torch_name: Callable[[str], str]  # from a layer's dotted name here to its name there


@dataclasses.dataclass(frozen=True)
class Encoder:
    """`module(norm, width)` turns normalised images into maps at `strides`, fine to coarse.

    With a `trunk(dtype)`, the weights are the trunk's, and `module` is given the trunk's features
    beside the images. The trunk stays frozen unless the config has `train_trunk`.
    """

    module: Callable[..., nn.Module]
    strides: tuple[int, ...]
    weights: Weights | None = None
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)  # ImageNet's
    deviation: tuple[float, float, float] = (0.229, 0.224, 0.225)
    has_raw_maps: bool = False  # a residual stream, which is normalised before a decoder sees it
    trunk: Callable[[Any], nn.Module] | None = None

    def normalise(self, images: Images) -> Features:
        mean, deviation = 255 * np.array([self.mean, self.deviation], np.float32)
        return (jnp.asarray(images[..., :3], jnp.float32) - mean) / deviation
