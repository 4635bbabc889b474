"""Which lowering the ops take, and the hints that they give to XLA."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxsod.runtime import device

_plain = jax.make_user_context(False)  # part of jit's cache key, unlike a global


def plain() -> AbstractContextManager[None]:
    """Within this context every op is `lax`'s own, as it always is on a GPU."""
    return _plain(True)


def tuned_for_cpu() -> bool:
    return device.is_cpu() and not _plain.value


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for a whole program, with the options that suit the device."""
    if not _plain.value:
        options["compiler_options"] = device.compiler_options()
    return jax.jit(function, **options)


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
