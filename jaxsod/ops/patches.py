"""Convolution and its transpose as one matrix product over image patches."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.backend import unfused


class Windows:
    """Which pixel each tap of a sliding window reads, and the reverse."""

    def __init__(
        self, shape: tuple[int, ...], size: int, stride: int, dilation: int, pad: int
    ) -> None:
        self.image, self.are_the_pixels = shape[1:3], size == stride == 1
        reach = dilation * (size - 1) + 1
        self.grid = tuple((side + 2 * pad - reach) // stride + 1 for side in self.image)
        self._axes = [
            stride * np.arange(count)[:, None] + dilation * np.arange(size) - pad
            for count in self.grid
        ]

    @functools.cached_property
    def pixels(self) -> np.ndarray:
        """[windows, taps] of pixel numbers, with -1 in the padding."""
        (height, width), (down, across) = self.image, self._axes
        row, column = down[:, None, :, None], across[None, :, None, :]
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        return np.where(inside, row * width + column, -1).reshape(np.prod(self.grid), -1)

    @functools.cached_property
    def readers(self) -> np.ndarray:
        """[most readers, pixels] of positions in `pixels`, filled up with -1."""
        flat = self.pixels.ravel()
        order = np.argsort(flat, kind="stable")[np.count_nonzero(flat < 0) :]
        rank = np.arange(len(order)) - np.searchsorted(flat[order], flat[order])
        readers = np.full((rank.max() + 1, np.prod(self.image)), -1)
        readers[rank, flat[order]] = order
        return readers


def _take_rows(x: Float[Array, "batch rows channels"], index: np.ndarray) -> Array:
    """`x[:, index]` as a matrix, with zeros where the index is -1."""
    flat = np.maximum(index, 0)[None] + x.shape[1] * np.arange(len(x))[:, None]
    rows = x.reshape(-1, x.shape[-1]).at[flat.ravel()].get(mode="promise_in_bounds")
    return jnp.where(np.tile(index >= 0, len(x))[:, None], rows, 0)


def _cut(x: Array, windows: Windows) -> Float[Array, "windows taps*channels"]:
    if windows.are_the_pixels:
        return _matrix(x)
    x = x.reshape(len(x), -1, x.shape[-1])
    patches = unfused(lambda x: _take_rows(x, windows.pixels.ravel()), x)
    return patches.reshape(-1, windows.pixels.shape[1] * x.shape[-1])


def _overlap_add(patches: Float[Array, "windows taps*channels"], windows: Windows) -> Array:
    if windows.are_the_pixels:
        return patches.reshape(-1, *windows.image, patches.shape[1])
    channels = patches.shape[1] // windows.pixels.shape[1]
    patches = patches.reshape(-1, windows.pixels.size, channels)
    x = unfused(lambda p: sum(_take_rows(p, index) for index in windows.readers), patches)
    return x.reshape(-1, *windows.image, channels)


def _matrix(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def _product(a: Array, b: Array) -> Array:
    # XLA multiplies bfloat16 at twice float32's rate, but only into a float32 result.
    return jnp.matmul(a, b, preferred_element_type=jnp.float32).astype(a.dtype)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def conv(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "size size inputs outputs"],
    windows: Windows,
) -> Float[Array, "batch rows columns outputs"]:
    return _product(_cut(x, windows), _matrix(kernel)).reshape(len(x), *windows.grid, -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def conv_transpose(
    x: Float[Array, "batch rows columns inputs"],
    kernel: Float[Array, "size size outputs inputs"],
    windows: Windows,
) -> Float[Array, "batch height width outputs"]:
    return _overlap_add(_product(_matrix(x), _matrix(kernel).T), windows)


def _kernel_gradient(image: Array, grid: Array, kernel: Array, windows: Windows) -> Array:
    a, b = _cut(image, windows), _matrix(grid)
    # XLA's fast product cannot transpose its left side, but a narrow one is cheap to turn first.
    if len(a) >= a.shape[1] >= 2 * b.shape[1]:
        return unfused(_product, unfused(jnp.transpose, b), a).T.reshape(kernel.shape)
    if len(a) >= b.shape[1] >= 2 * a.shape[1]:
        return _product(unfused(jnp.transpose, a), b).reshape(kernel.shape)
    return _product(a.T, b).reshape(kernel.shape)


# Each is the other's gradient. Patches are cut again rather than stored: they are large.
conv.defvjp(
    lambda x, kernel, windows: (conv(x, kernel, windows), (x, kernel)),
    lambda windows, saved, dy: (
        conv_transpose(dy, saved[1], windows),
        _kernel_gradient(saved[0], dy, saved[1], windows),
    ),
)
conv_transpose.defvjp(
    lambda x, kernel, windows: (conv_transpose(x, kernel, windows), (x, kernel)),
    lambda windows, saved, dy: (
        conv(dy, saved[1], windows),
        _kernel_gradient(dy, saved[0], saved[1], windows),
    ),
)
