"""The layers that the networks are made of. Weights are float32; arithmetic follows the input."""

from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsod import ops

Features = Float[Array, "batch height width channels"]
Logits = Float[Array, "batch height width"]
Norm = Callable[..., Callable[[Features], Features]]  # called with a name, makes a BatchNorm layer

_KERNEL_INIT = nn.initializers.he_uniform()
# Maps start near one half, so that the first steps are not spent undoing confident noise.
HEAD_INIT = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")


class BatchNorm(nn.Module):
    """With PyTorch's constants. `axis_name` shares the batch's statistics among devices."""

    train: bool
    axis_name: str | None = None

    @nn.compact
    def __call__(self, x: Features) -> Features:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        var = self.variable("batch_stats", "var", jnp.ones, shape)
        if not self.train:
            return ops.normalise(x, mean.value, var.value, scale, bias)
        y, *moments = ops.batch_norm(x, scale, bias, self.axis_name)
        if not self.is_initializing():
            for running, moment in zip((mean, var), moments, strict=True):
                running.value = 0.9 * running.value + 0.1 * moment
        return y


def batch_norm(train: bool, axis_name: str | None = None) -> Norm:
    return lambda name: BatchNorm(train, axis_name, name=name)


class Conv(nn.Module):
    features: int
    size: int = 1
    stride: int = 1
    dilation: int = 1
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = _KERNEL_INIT

    @nn.compact
    def __call__(self, x: Features) -> Features:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init, shape)
        x = ops.conv(x, kernel.astype(x.dtype), self.stride, self.dilation)
        if self.use_bias:
            x += self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        return x


class ConvTranspose(nn.Module):
    """Enlarges `stride` times with a kernel of twice that side."""

    features: int
    stride: int
    kernel_init: nn.initializers.Initializer = _KERNEL_INIT

    @nn.compact
    def __call__(self, x: Features) -> Features:
        shape = (2 * self.stride, 2 * self.stride, self.features, x.shape[-1])
        kernel = self.param("kernel", self.kernel_init, shape)
        return ops.conv_transpose(x, kernel.astype(x.dtype), self.stride)


class ConvNorm(nn.Module):
    """BN(conv(x))."""

    norm: Norm
    features: int
    size: int = 1
    stride: int = 1
    dilation: int = 1

    @nn.compact
    def __call__(self, x: Features) -> Features:
        x = Conv(self.features, self.size, self.stride, self.dilation, False, name="conv")(x)
        return self.norm("norm")(x)


def concat(*features: Features) -> Features:
    return jnp.concatenate(features, axis=-1)


def up(x: Features, like: Features) -> Features:
    return ops.resize(x, like.shape[1:3])
