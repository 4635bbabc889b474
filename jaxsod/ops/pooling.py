"""Max pooling."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.backend import tuned_for_cpu, unfused
from jaxsod.ops.patches import Windows, take_rows


def max_pool(
    x: Float[Array, "batch height width channels"], size: int
) -> Float[Array, "batch rows columns channels"]:
    """Halves an image, taking the maximum of each `size`×`size` window."""
    pad = (size - 1) // 2
    if tuned_for_cpu():
        return _max_pool(x, Windows(x.shape, size, 2, 1, pad))
    return nn.max_pool(x, (size, size), (2, 2), [(pad, pad)] * 2)


def _taps(x: Array, windows: Windows) -> list[Array]:
    return [take_rows(x, pixels, fill=-np.inf) for pixels in windows.pixels.T]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _max_pool(x: Array, windows: Windows) -> Array:
    rows = x.reshape(len(x), -1, x.shape[-1])
    y = unfused(lambda x: functools.reduce(jnp.maximum, _taps(x, windows)), rows)
    return y.reshape(len(x), *windows.grid, -1)


def _forward(x: Array, windows: Windows) -> tuple[Array, Array]:
    def first_match(x: Array, y: Array) -> Array:
        taps = _taps(x, windows)
        return jnp.select([tap == y for tap in taps], [np.int8(i) for i in range(len(taps))], -1)

    y, channels = _max_pool(x, windows), x.shape[-1]
    return y, unfused(first_match, x.reshape(len(x), -1, channels), y.reshape(-1, channels))


def _backward(windows: Windows, winners: Array, dy: Array) -> tuple[Array]:
    # Each pixel asks its windows whether it won. XLA's own way, a scatter, is not vectorised.
    def collect(winners: Array, dy: Array) -> Array:
        dx = jnp.zeros((), dy.dtype)
        for window, tap in zip(*np.divmod(windows.readers, windows.pixels.shape[1]), strict=True):
            won = take_rows(winners, window) == np.tile(np.int8(tap), len(dy))[:, None]
            dx += jnp.where(won, take_rows(dy, window), 0)
        return dx

    shape = (len(dy), -1, dy.shape[-1])
    dx = unfused(collect, winners.reshape(shape), dy.reshape(shape))
    return (dx.reshape(len(dy), *windows.image, -1),)


_max_pool.defvjp(_forward, _backward)
