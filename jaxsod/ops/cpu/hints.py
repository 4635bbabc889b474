"""Hints that keep XLA from rearranging a lowering into something slower."""

from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata


def unfused(function: Callable[..., Any], *arrays: Any) -> Any:
    """Runs `function` as a loop of its own.

    XLA's CPU backend merges a loop with the reshapes and loops around it, then fails to vectorise
    the index arithmetic, or computes an input again for each read. It ignores
    `lax.optimization_barrier`, but it does not look inside a call.
    """
    return set_xla_metadata(jax.jit(function)(*arrays), inlineable="false")


def sealed(forward: Callable[..., jax.Array], backward: Callable[..., Any]) -> Any:
    """`forward(x, kernel)`, whose gradients are `backward(x, kernel, dy)`. Each runs as a whole.

    XLA starts every operation as early as it can. Left open, the backward pass's patches and tiles
    would be made during the forward pass, and held until they are needed.
    """
    function = jax.custom_vjp(lambda x, kernel: unfused(forward, x, kernel))
    function.defvjp(
        lambda x, kernel: (function(x, kernel), (x, kernel)),
        lambda saved, dy: unfused(backward, *saved, dy),
    )
    return function
