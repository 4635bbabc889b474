"""ConvNeXt (Liu et al., 2022) without its classifier, as timm builds it."""

import re

import flax.linen as nn
import jax.numpy as jnp

from jaxsod import ops
from jaxsod.models.layers import Features, Norm
from jaxsod.models.tokens import Dense, LayerNorm, Mlp, patches


class Depthwise(nn.Module):
    @nn.compact
    def __call__(self, x: Features) -> Features:
        kernel = self.param("kernel", nn.initializers.normal(0.02), (7, 7, x.shape[-1]))
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        return ops.depthwise_conv(x, kernel.astype(x.dtype)) + bias


class Block(nn.Module):
    """The residual stream stays float32."""

    dtype: jnp.dtype

    @nn.compact
    def __call__(self, x: Features) -> Features:
        y = LayerNorm(1e-6, name="norm")(Depthwise(name="conv_dw")(x.astype(self.dtype)))
        gamma = self.param("gamma", nn.initializers.constant(1e-6), x.shape[-1:])
        return x + gamma * Mlp(self.dtype, name="mlp")(y)


class ConvNeXt(nn.Module):
    """Four maps, at strides 4 to 32."""

    norm: Norm  # every encoder is offered one; this network has LayerNorm instead
    width: int
    depths: tuple[int, ...]
    channels: int  # of the first stage, at the usual width of 64

    @nn.compact
    def __call__(self, images: Features) -> list[Features]:
        dtype, channels, features = images.dtype, self.channels * self.width // 64, []
        x = LayerNorm(1e-6, name="stem_1")(
            Dense(channels, dtype, name="stem_0")(patches(images, 4))
        )
        for stage, depth in enumerate(self.depths):
            if stage:
                x = LayerNorm(1e-6, name=f"stages_{stage}_downsample_0")(x)
                down = Dense(channels << stage, dtype, name=f"stages_{stage}_downsample_1")
                x = down(patches(x, 2))
            for block in range(depth):
                x = Block(dtype, name=f"stages_{stage}_blocks_{block}")(x)
            features.append(x)
        return features


def torch_name(layer: str) -> str:
    return re.sub(r"_(?=\d)|(?<=\d)_", ".", layer)
