"""The layers that the networks are made of. Weights are float32; arithmetic follows the input."""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsod import ops

Features = Float[Array, "batch height width channels"]
Channels = Float[Array, " channels"]
Logits = Float[Array, "batch height width"]
Norm = Callable[..., Callable[[Features], Features]]  # called with a name, makes a BatchNorm layer

HINT_UNIT = 4  # in logits, so that a hint spreads about as much as a normalised colour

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
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape)
        mean, var = running_mean.value, running_var.value
        if self.train and not self.is_initializing():
            mean, var = _moments(x, self.axis_name)
            running_mean.value = 0.9 * running_mean.value + 0.1 * mean
            running_var.value = 0.9 * running_var.value + 0.1 * var
        return _standardise(x, mean, var, scale, bias)


# These two are jitted only so that each shape is traced once, not once for every layer.
@functools.partial(jax.jit, static_argnames="axis_name")
def _moments(x: Features, axis_name: str | None) -> tuple[Channels, Channels]:
    x = x.astype(jnp.float32)
    mean, square = x.mean(axis=(0, 1, 2)), (x * x).mean(axis=(0, 1, 2))
    if axis_name:
        mean, square = jax.lax.pmean(jnp.stack([mean, square]), axis_name)
    return mean, jnp.maximum(square - mean * mean, 0)


@jax.jit
def _standardise(
    x: Features, mean: Channels, var: Channels, scale: Channels, bias: Channels
) -> Features:
    # In this form the gradient needs only x. With x - mean, that would be stored as well.
    gain = scale * jax.lax.rsqrt(var + 1e-5)
    return (x * gain + (bias - mean * gain)).astype(x.dtype)


def batch_norm(train: bool, axis_name: str | None = None) -> Norm:
    return lambda name: BatchNorm(train, axis_name, name=name)


class Conv(nn.Module):
    """With `up_to`, it convolves `up(x, like=up_to)`, which costs less in one step than in two."""

    features: int
    size: int = 1
    stride: int = 1
    dilation: int = 1
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = _KERNEL_INIT

    @nn.compact
    def __call__(self, x: Features, up_to: Features | None = None) -> Features:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init, shape).astype(x.dtype)
        if up_to is None:
            x = ops.conv(x, self._prepared(x, kernel), self.stride, self.dilation)
        else:
            x = ops.conv_resized(x, kernel, up_to.shape[1:3])
        if self.use_bias:
            x += self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        return x

    @nn.nowrap
    def _prepared(self, x: Features, kernel: Array) -> Array:
        """A call in which the collection "prepared" is mutable fills it, for later calls to use."""
        is_asked = self.is_mutable_collection("prepared") and not self.is_initializing()
        if is_asked and self.stride == 1:
            prepared = ops.prepare_kernel(x.shape, kernel, self.dilation)
            if prepared is not None:
                self.put_variable("prepared", "kernel", prepared)
        return self.get_variable("prepared", "kernel", kernel)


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
