"""A whole network: normalisation, an encoder and a decoder."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt8

from jaxsod.config import ModelConfig
from jaxsod.models.aanet import AANet
from jaxsod.models.encoders import ENCODERS
from jaxsod.models.layers import Features, Logits, batch_norm
from jaxsod.models.sdcnet import SDCNet

Images = UInt8[Array | np.ndarray, "batch height width 3"]

# A decoder is built as `decoder(config, norm)` and called with the feature maps and the image size.
DECODERS: dict[str, Callable[..., nn.Module]] = {"aanet": AANet, "sdcnet": SDCNet}

_IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)


def normalise(images: Images) -> Features:
    return (jnp.asarray(images, jnp.float32) - _IMAGENET_MEAN) / _IMAGENET_STD


class Network(nn.Module):
    """From RGB images in 0..255 to float32 logits at their size, the final map first.

    `train` uses and updates batch statistics, shared over `axis_name`. `trunk_features` stands in
    for the frozen trunk of an encoder that has one.
    """

    config: ModelConfig
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(
        self,
        images: Images,
        train: bool = False,
        axis_name: str | None = None,
        trunk_features: Features | None = None,
    ) -> list[Logits]:
        encoder, norm = ENCODERS[self.config.encoder], batch_norm(train, axis_name)
        x = normalise(images)
        inputs = [x.astype(self.dtype)]
        if trunk := encoder.trunk:
            if trunk_features is None:
                frozen = self.variable(
                    "frozen", "trunk", lambda: trunk.init(self.make_rng("params"), x)["params"]
                )
                trunk_features = trunk.apply({"params": frozen.value}, x)  # type: ignore[assignment]
            inputs.append(trunk_features)  # type: ignore[arg-type]
        features = encoder.module(norm, self.config.encoder_width, name="encoder")(*inputs)
        decoder = DECODERS[self.config.name](self.config, norm, name="decoder")
        return decoder(features, images.shape[1:3])
