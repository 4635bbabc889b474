"""Bilinear resizing."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.backend import tuned_for_cpu, unfused


@functools.partial(jax.jit, static_argnames="size")
def resize(
    x: Float[Array, "batch height width channels"], size: tuple[int, ...]
) -> Float[Array, "batch rows columns channels"]:
    """Bilinear interpolation between pixel centres, as PyTorch's `align_corners=False`."""
    batch, height, width, channels = x.shape
    if tuned_for_cpu() and channels > 1 and size == (2 * height, 2 * width):
        x = _double(x.reshape(batch * height, width, channels))
        return _double(x.reshape(batch, height, -1)).reshape(batch, *size, channels)
    return jax.image.resize(x, (batch, *size, channels), "bilinear", antialias=False)


def _take(x: Float[Array, "outer length inner"], index: np.ndarray) -> Array:
    """`x[:, index]`, with the edges repeated."""
    outer, length, inner = x.shape
    rows = np.clip(index, 0, length - 1) + length * np.arange(outer)[:, None]
    return x.reshape(-1, inner).at[rows.ravel()].get(mode="promise_in_bounds")


@jax.custom_vjp
def _double(x: Float[Array, "outer length inner"]) -> Float[Array, "outer 2*length inner"]:
    # `jax.image.resize` multiplies by a dense matrix; each output needs only two inputs.
    position = np.arange(2 * x.shape[1])
    near, far = position // 2, position // 2 + 2 * (position % 2) - 1
    y = unfused(lambda x: 0.75 * _take(x, near) + 0.25 * _take(x, far), x)
    return y.reshape(len(x), -1, x.shape[2])


def _double_backward(_: None, dy: Array) -> tuple[Array]:
    first = np.arange(0, dy.shape[1], 2) - 1
    taps = enumerate((0.25, 0.75, 0.75, 0.25))
    dx = unfused(lambda dy: sum(w * _take(dy, first + i) for i, w in taps), dy)
    return (jnp.reshape(dx, (len(dy), -1, dy.shape[2])),)


_double.defvjp(lambda x: (_double(x), None), _double_backward)
