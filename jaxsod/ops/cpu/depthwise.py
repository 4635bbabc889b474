"""Depthwise convolution as sums of shifted copies. XLA's own has very slow gradients."""

import functools
import itertools
import math

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxsod.ops.cpu.hints import sealed, unfused

Image = Float[Array, "batch height width channels"]

_RUN = 32  # pixels whose products one loop adds up, before XLA's slower sum takes over


def conv(x: Image, kernel: Float[Array, "size size channels"]) -> Image:
    size = len(kernel)

    def padded(x: Array) -> Array:
        return jnp.pad(x, ((0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)))

    def forward(x: Array, kernel: Array) -> Array:
        return unfused(_weighted_sum, padded(x), kernel)

    def backward(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
        return forward(dy, kernel[::-1, ::-1]), _correlate(padded(x), dy)

    return sealed(forward, backward)(x, kernel)


def _weighted_sum(x: Array, kernel: Array) -> Array:
    size = len(kernel)
    height, width = (side - size + 1 for side in x.shape[1:3])
    terms = [
        x[:, i : i + height, j : j + width].astype(jnp.float32) * kernel[i, j]
        for i, j in itertools.product(range(size), repeat=2)
    ]
    return functools.reduce(lax.add, terms).astype(x.dtype)


def _correlate(x: Array, dy: Array) -> Array:
    """The kernel's gradient. One pass serves every tap, where a sum for each would make 49."""
    _, height, width, channels = dy.shape
    size = x.shape[1] - height + 1
    rows = np.arange(math.prod(x.shape[:3]), dtype=np.int32).reshape(x.shape[:3])
    corners, taps = rows[:, :height, :width].ravel(), rows[0, :size, :size].ravel()
    spare = -len(corners) % _RUN
    starts = np.pad(corners, (0, spare)).reshape(-1, _RUN)
    runs = jnp.pad(dy.reshape(-1, channels), ((0, spare), (0, 0))).reshape(-1, _RUN, channels)
    sums = unfused(_sum_each_run, x.reshape(-1, channels), runs, starts, taps)
    return sums.sum(axis=0).reshape(size, size, channels).astype(dy.dtype)


def _sum_each_run(
    x: Float[Array, "pixels channels"],
    dy: Float[Array, "runs run channels"],
    corners: Int[Array, "runs run"],
    taps: Int[Array, " taps"],
) -> Float[Array, "runs taps channels"]:
    terms = [
        x.at[corners[:, i, None] + taps].get(mode="promise_in_bounds", wrap_negative_indices=False)
        * dy[:, i, None].astype(jnp.float32)
        for i in range(_RUN)
    ]
    return functools.reduce(lax.add, terms)
