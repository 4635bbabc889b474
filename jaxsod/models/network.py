"""A whole network: normalisation, an encoder and a decoder."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp

from jaxsod import ops, registry
from jaxsod.config import ModelConfig
from jaxsod.errors import UserError
from jaxsod.images import hints
from jaxsod.models.encoders.encoder import Images
from jaxsod.models.layers import HINT_UNIT, Features, Logits, batch_norm, concat

FROZEN_DTYPE = jnp.bfloat16  # of a frozen trunk's products and features, on every device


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
        config, size = self.config, images.shape[1:3]
        encoder, norm = registry.encoders[config.encoder], batch_norm(train, axis_name)
        x = encoder.normalise(images)
        hint = hints.decode(jnp.asarray(images[..., 3:], jnp.float32)) / HINT_UNIT
        inputs = [(x if config.stage == "first" else concat(x, hint)).astype(self.dtype)]
        if encoder.trunk:
            inputs.append(self._trunk(x) if trunk_features is None else trunk_features)
        features = encoder.module(norm, config.encoder_width, name="encoder")(*inputs)
        if (strides := tuple(size[0] // f.shape[1] for f in features)) != tuple(encoder.strides):
            raise UserError(
                f"{config.encoder}'s maps have strides {strides}, not {encoder.strides}."
            )
        if encoder.has_raw_maps:
            features = [ops.standardise(f, 1e-6).astype(self.dtype) for f in features]

        decoder = registry.networks[config.name].decoder(config, norm, name="decoder")
        outputs = decoder(features, size)
        wanted = (len(images), *size)
        if not isinstance(outputs, list | tuple) or any(o.shape != wanted for o in outputs):
            raise UserError(f"{config.name} must return a list of [batch, height, width] logits.")
        return [logits.astype(jnp.float32) for logits in outputs]

    @nn.nowrap
    def _trunk(self, x: Features) -> Features:
        make: Any = registry.encoders[self.config.encoder].trunk
        if self.config.train_trunk:
            return make(self.dtype, name="trunk")(x)
        trunk = make(FROZEN_DTYPE, parent=None)
        frozen = self.variable(
            "frozen", "trunk", lambda: trunk.init(self.make_rng("params"), x)["params"]
        )
        return trunk.apply({"params": frozen.value}, x)
