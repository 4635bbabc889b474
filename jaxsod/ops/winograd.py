"""3×3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016), forward and backward.

A tile of m×m outputs takes (m + 2)² channel products instead of 9m²: a fifth as many at m = 6.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.backend import unfused

# With infinity, the interpolation points for each tile size. These keep rounding errors small.
_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2), 6: (0, 1, -1, 0.5, -0.5, 2, -2)}
TILES = tuple(_POINTS)


@functools.cache
def _matrices(tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's A, G and Bᵀ, such that a row of outputs is Aᵀ[(G kernel) * (Bᵀ inputs)]."""

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[tile], terms, increasing=True), np.eye(terms)[-1]])

    return evaluate(tile), evaluate(3), np.linalg.inv(evaluate(tile + 2)).T


def tile_counts(shape: tuple[int, ...], tile: int, dilation: int) -> tuple[int, int]:
    """Blocks down and across an image. A block interleaves dilation² tiles."""
    return math.ceil(shape[1] / (tile * dilation)), math.ceil(shape[2] / (tile * dilation))


def _mix(matrix: np.ndarray, parts: list[Array], trailing: int) -> Array:
    """A small matrix product, written as a sum so that it runs in one pass over memory."""
    columns = matrix.T.astype(np.float32).reshape(len(parts), -1, *[1] * trailing)
    return functools.reduce(jnp.add, map(jnp.multiply, parts, columns))


def _to_tiles(
    x: Float[Array, "batch height width channels"], matrix: np.ndarray, tile: int, dilation: int
) -> Float[Array, "points tiles channels"]:
    """Cuts `x` into tiles as wide as `matrix`, and applies it down and across each."""
    batch, height, width, channels = x.shape
    points, span = matrix.shape
    rows, columns = tile_counts(x.shape, tile, dilation)
    overlap = int(span > tile)
    before, block = overlap * dilation, tile * dilation
    padding = [
        (before, (count + overlap) * block - size - before)
        for count, size in ((rows, height), (columns, width))
    ]

    def down(x: Array) -> Array:
        parts = [x[:, i // tile : i // tile + rows, i % tile] for i in range(span)]
        return _mix(matrix, parts, trailing=3)

    def across(x: Array) -> Array:
        parts = [x[:, None, :, i // tile : i // tile + columns, i % tile] for i in range(span)]
        return _mix(matrix, parts, trailing=3)

    if np.any(padding):
        x = unfused(lambda x: jnp.pad(x, [(0, 0), *padding, (0, 0)]), x)
    x = unfused(down, x.reshape(batch, rows + overlap, tile, -1))
    x = unfused(across, x.reshape(points, batch * rows * dilation, columns + overlap, tile, -1))
    return x.reshape(points * points, -1, channels)


def _from_tiles(
    y: Float[Array, "points tiles channels"], shape: tuple[int, ...], tile: int, dilation: int
) -> Float[Array, "batch height width channels"]:
    """Applies Aᵀ across and down each tile, and lays the tiles out as images."""
    matrix, points, channels = _matrices(tile)[0].T, tile + 2, y.shape[-1]
    rows, _ = tile_counts(shape, tile, dilation)

    def across(y: Array) -> Array:
        return _mix(matrix, [y[:, i, :, None] for i in range(points)], trailing=1)

    def down(y: Array) -> Array:
        return _mix(matrix, [y[i, :, None] for i in range(points)], trailing=1)

    y = unfused(across, y.reshape(points, points, -1, dilation * channels))
    y = unfused(down, y.reshape(points, shape[0] * rows, -1))
    return y.reshape(shape[0], rows * tile * dilation, -1, channels)[:, : shape[1], : shape[2]]


def _kernel_matrix(tile: int) -> Float[np.ndarray, "points 9"]:
    matrix = _matrices(tile)[1]
    return np.kron(matrix, matrix).astype(np.float32)


def _transform(
    matrix: Float[np.ndarray, "points 9"], kernel: Float[Array, "3 3 inputs outputs"]
) -> Float[Array, "points inputs outputs"]:
    return jnp.tensordot(matrix, kernel.reshape(9, *kernel.shape[2:]), 1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def conv(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "3 3 inputs outputs"],
    tile: int,
    dilation: int,
) -> Float[Array, "batch height width outputs"]:
    tiles = _to_tiles(x, _matrices(tile)[2], tile, dilation)
    products = tiles @ _transform(_kernel_matrix(tile), kernel)
    return _from_tiles(products, x.shape, tile, dilation).astype(x.dtype)


def _backward(tile: int, dilation: int, saved: tuple[Array, Array], dy: Array) -> tuple[Array, ...]:
    # dx is dy convolved with the mirrored kernel, and the kernel's gradient is that of this same
    # convolution under the cotangent x. So both share dy's tiles, and x's need not be stored.
    x, kernel = saved
    outputs, _, inputs = _matrices(tile)
    dy_tiles = _to_tiles(dy, inputs, tile, dilation)
    mirror = _kernel_matrix(tile)[:, ::-1]
    dx_tiles = jnp.einsum("pto,pio->pti", dy_tiles, _transform(mirror, kernel))
    dx = _from_tiles(dx_tiles, x.shape, tile, dilation)
    products = jnp.einsum("pti,pto->pio", _to_tiles(x, outputs, tile, dilation), dy_tiles)
    dkernel = jnp.tensordot(mirror.T, products, 1).reshape(kernel.shape)
    return dx.astype(x.dtype), dkernel.astype(kernel.dtype)


conv.defvjp(lambda x, kernel, *static: (conv(x, kernel, *static), (x, kernel)), _backward)
