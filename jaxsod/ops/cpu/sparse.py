"""Products with a constant matrix that is mostly zeros, in one pass over memory."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array

from jaxsod.ops.cpu.hints import unfused


def einsum(formula: str, x: Array, matrix: np.ndarray, dtype: DTypeLike) -> Array:
    """`jnp.einsum(formula, x, matrix)`, summed in float32. The last axis of `x` must stay last.

    Each row of the result is a weighted sum of a few rows of `x`. So padding, cropping and
    reordering cost nothing: they only change which rows those are.

    Take "bhc,yh->byc", which enlarges two images of 2 rows to 4, each row being `c` numbers:

        matrix = [[1, 0], [.75, .25], [.25, .75], [0, 1]]

    No result row y has more than two terms, and `_tables` lists them:

        first   = [0, 2] along b                           where each image's rows start
        offsets = [0, 0, 0, 1], [0, 1, 1, 1] along y       the row that each term reads
        weights = [1, .75, .25, 1], [0, .25, .75, 0]       and its factor

    So row 1 of image 1 is .75 * rows[2 + 0] + .25 * rows[2 + 1].
    """
    x_axes, matrix_axes, out_axes = formula.replace("->", ",").split(",")
    x_dtype = x.dtype

    @jax.custom_vjp
    def product(x: Array) -> Array:
        first, offsets, weights = _tables(x_axes, matrix_axes, out_axes, x.shape, matrix)
        weighted_sum = functools.partial(_weighted_sum, dtype=dtype)
        return unfused(weighted_sum, x.reshape(-1, x.shape[-1]), first, offsets, weights)

    # The gradient is such a product too. Left to JAX it would be a scatter, which is slow.
    product.defvjp(
        lambda x: (product(x), None),
        lambda _, dy: (einsum(f"{out_axes},{matrix_axes}->{x_axes}", dy, matrix, x_dtype),),
    )
    return product(x)


def _tables(
    x_axes: str, matrix_axes: str, out_axes: str, shape: tuple[int, ...], matrix: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Term i of each result row is `weights[i] * rows[first + offsets[i]]`, by broadcasting."""
    sizes = dict(zip(x_axes + matrix_axes, shape + matrix.shape, strict=True))
    summed = "".join(axis for axis in matrix_axes if axis in x_axes)
    new = "".join(axis for axis in out_axes if axis in matrix_axes)
    kept = "".join(axis for axis in out_axes[:-1] if axis in x_axes)

    def rows_along(axes: str) -> np.ndarray:
        """The numbers of the rows that are reached from row 0 along `axes`."""
        steps = dict(zip(axes, np.ix_(*(range(sizes[axis]) for axis in axes)), strict=True))
        rows = np.ravel_multi_index([steps.get(axis, 0) for axis in x_axes[:-1]], shape[:-1])
        return np.ravel(rows).astype(np.int32)

    def spread(table: np.ndarray, axes: str) -> list[np.ndarray]:
        return list(table.reshape(-1, *(sizes[axis] if axis in axes else 1 for axis in out_axes)))

    candidates = rows_along(summed)
    dense = np.einsum(f"{matrix_axes}->{summed}{new}", matrix).reshape(len(candidates), -1)
    most = max(np.count_nonzero(dense, axis=0).max(), 1)
    terms = np.argsort(dense == 0, axis=0, kind="stable")[:most]
    weights = np.take_along_axis(dense, terms, axis=0).astype(np.float32)
    offsets = candidates[np.where(weights, terms, terms[0])]  # a spare term rereads a cached row
    return spread(rows_along(kept), kept)[0], spread(offsets, new), spread(weights, new)


def _weighted_sum(
    rows: Array, first: Array, offsets: list[Array], weights: list[Array], dtype: DTypeLike
) -> Array:
    whole_rows = lax.GatherDimensionNumbers((first.ndim - 1,), (0,), (0,))
    terms = [
        lax.gather(rows, first + offset, whole_rows, (1, rows.shape[1]), mode="promise_in_bounds")
        for offset in offsets
    ]
    return functools.reduce(lax.add, map(jnp.multiply, terms, weights, strict=True)).astype(dtype)
