"""The layers of networks that treat each pixel or patch as a token. They return float32."""

import flax.linen as nn
import jax.numpy as jnp

from jaxsod import ops
from jaxsod.models.layers import Features
from jaxsod.ops.transformer import Tokens


class Dense(nn.Module):
    """A linear layer that multiplies in `dtype` and sums in float32."""

    features: int
    dtype: jnp.dtype
    use_bias: bool = True

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        shape = x.shape[-1], self.features
        x = ops.linear(x, self.param("kernel", nn.initializers.xavier_uniform(), shape), self.dtype)
        return x + self.param("bias", nn.initializers.zeros, shape[1:]) if self.use_bias else x


class LayerNorm(nn.Module):
    epsilon: float

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        return ops.standardise(x, self.epsilon) * scale + bias


class Mlp(nn.Module):
    dtype: jnp.dtype
    expansion: int = 4

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        hidden = Dense(self.expansion * x.shape[-1], self.dtype, name="fc1")(x)
        return Dense(x.shape[-1], self.dtype, name="fc2")(ops.gelu(hidden))


def unpatched(x: Features, size: int) -> Features:
    """The inverse of `patches`."""
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows, columns, size, -1).swapaxes(2, 3)
    return x.reshape(batch, size * rows, size * columns, -1)


def patches(x: Features, size: int) -> Features:
    """Each square's pixels as one token, row by row. A `Dense` of that is a strided convolution."""
    batch, rows, columns = len(x), x.shape[1] // size, x.shape[2] // size
    return (
        x.reshape(batch, rows, size, columns, -1).swapaxes(2, 3).reshape(batch, rows, columns, -1)
    )
