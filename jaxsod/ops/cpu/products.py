"""Matrix products, summed in float32, in the forms that XLA multiplies fastest.

Its fast product cannot transpose its left side, nor a bfloat16 right side. Given to a call, a
transposed matrix is turned in memory first. That pays where it is small beside the product.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsod.ops.cpu.hints import unfused

Matrices = Float[Array, "*batch rows columns"]


def times(a: Matrices, b: Matrices) -> Matrices:
    # XLA multiplies bfloat16 at twice float32's rate, but only into a float32 result.
    return jnp.matmul(a, b, preferred_element_type=jnp.float32)


def times_transposed(a: Matrices, b: Matrices) -> Matrices:
    if a.dtype == jnp.bfloat16 and a.shape[-2] >= 1024:
        return unfused(times, a, b.mT)
    return times(a, b.mT)


def transposed_times(a: Matrices, b: Matrices) -> Matrices:
    summed, left, right = *a.shape[-2:], b.shape[-1]
    if summed >= left >= 2 * right:
        return unfused(times, b.mT, a).mT
    if summed >= right >= 2 * left:
        return unfused(times, a.mT, b)
    return times(a.mT, b)


def _backward(saved: tuple[Matrices, Matrices], dy: Matrices) -> tuple[Matrices, Matrices]:
    a, b = saved
    dy = dy.astype(a.dtype)
    return times_transposed(dy, b).astype(a.dtype), transposed_times(a, dy).astype(b.dtype)


# `times`, with its gradients in those forms too.
matmul = jax.custom_vjp(times)
matmul.defvjp(lambda a, b: (times(a, b), (a, b)), _backward)
