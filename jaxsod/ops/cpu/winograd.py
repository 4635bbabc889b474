"""3×3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016), forward and backward.

A tile of m×m outputs takes (m + 2)² channel products instead of 9m²: a fifth as many at m = 6.
"""

import functools
import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.cpu import sparse
from jaxsod.ops.cpu.hints import sealed

# With infinity, the interpolation points for each tile size. These keep rounding errors small.
_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2), 6: (0, 1, -1, 0.5, -0.5, 2, -2)}
TILES = tuple(_POINTS)


@functools.cache
def _matrices(tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's A, G and Bᵀ, such that a row of outputs is Aᵀ[(G kernel) * (Bᵀ inputs)]."""

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[tile], terms, increasing=True), np.eye(terms)[-1]])

    inverse = np.linalg.inv(evaluate(tile + 2)).round(12)  # so that its zeros are exact
    return evaluate(tile), evaluate(3), inverse.T


def tile_count(side: int, tile: int, dilation: int) -> int:
    return math.ceil((side + min(dilation, side) - 1) / tile)


def _tiling(
    side: int, matrix: Float[np.ndarray, "points span"], tile: int, dilation: int
) -> Float[np.ndarray, "points tiles side"]:
    """`matrix`, applied to each tile along one side of an image.

    A dilated convolution is a plain one over each interleaved run of pixels. The runs are laid end
    to end, with a pixel of padding between them.
    """
    runs = [[*range(first, side, dilation), -1] for first in range(min(dilation, side))]
    margin = (matrix.shape[1] - tile) // 2
    line = np.pad(np.concatenate(runs), (margin, tile + margin), constant_values=-1)
    starts = tile * np.arange(tile_count(side, tile, dilation))
    pixels = line[starts[:, None] + np.arange(matrix.shape[1])]
    return np.einsum("ps,tsx->ptx", matrix, pixels[..., None] == np.arange(side))


def _to_tiles(
    x: Float[Array, "batch height width channels"], matrix: np.ndarray, tile: int, dilation: int
) -> Float[Array, "points tiles channels"]:
    """Cuts `x` into tiles as wide as `matrix`, and applies it down and across each."""
    batch, height, width, channels = x.shape
    down, across = (_tiling(side, matrix, tile, dilation) for side in (height, width))
    x = sparse.einsum("byr,pty->btpr", x.reshape(batch, height, -1), down, jnp.float32)
    x = x.reshape(-1, tile + 2, width, channels)
    x = sparse.einsum("tpxc,qux->pqtuc", x, across, jnp.float32)
    return x.reshape((tile + 2) ** 2, -1, channels)


def _from_tiles(
    y: Float[Array, "points tiles channels"], like: Array, tile: int, dilation: int
) -> Float[Array, "batch height width channels"]:
    """Applies Aᵀ across and down each tile, and lays the tiles out as images."""
    batch, height, width, _ = like.shape
    down, across = (_tiling(side, _matrices(tile)[0], tile, dilation) for side in (height, width))
    y = y.reshape(tile + 2, tile + 2, -1, across.shape[1], y.shape[-1])
    y = sparse.einsum("pqtuc,qux->tpxc", y, across, jnp.float32)
    y = y.reshape(batch, down.shape[1], tile + 2, -1)
    return sparse.einsum("btpr,pty->byr", y, down, like.dtype).reshape(batch, height, width, -1)


def transformed(
    kernel: Float[Array, "3 3 inputs outputs"], tile: int, mirrored: bool = False
) -> Float[Array, "points inputs outputs"]:
    return jnp.tensordot(_kernel_matrix(tile, mirrored), kernel.reshape(9, *kernel.shape[2:]), 1)


def _kernel_matrix(tile: int, mirrored: bool) -> Float[np.ndarray, "points 9"]:
    matrix = np.kron(*[_matrices(tile)[1]] * 2).astype(np.float32)
    return matrix[:, ::-1] if mirrored else matrix


def conv_prepared(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "points outputs inputs"],
    dilation: int,
) -> Float[Array, "batch height width outputs"]:
    """`kernel` is `transformed`, then transposed, in which form XLA reads it faster."""
    tile = math.isqrt(len(kernel)) - 2
    products = _to_tiles(x, _matrices(tile)[2], tile, dilation) @ kernel.mT
    return _from_tiles(products, x, tile, dilation)


def conv(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "3 3 inputs outputs"],
    tile: int,
    dilation: int,
) -> Float[Array, "batch height width outputs"]:
    outputs, _, inputs = _matrices(tile)

    def forward(x: Array, kernel: Array) -> Array:
        products = _to_tiles(x, inputs, tile, dilation) @ transformed(kernel, tile)
        return _from_tiles(products, x, tile, dilation)

    def backward(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
        # dx is dy convolved with the mirrored kernel, and the kernel's gradient is that of this
        # convolution under the cotangent x. So both share dy's tiles, and x's need not be stored.
        dy_tiles, mirror = _to_tiles(dy, inputs, tile, dilation), _kernel_matrix(tile, True)
        dx_tiles = jnp.einsum("pto,pio->pti", dy_tiles, transformed(kernel, tile, mirrored=True))
        products = jnp.einsum("pti,pto->pio", _to_tiles(x, outputs, tile, dilation), dy_tiles)
        dkernel = jnp.tensordot(mirror.T, products, 1).reshape(kernel.shape)
        return _from_tiles(dx_tiles, x, tile, dilation), dkernel.astype(kernel.dtype)

    return sealed(forward, backward)(x, kernel)
