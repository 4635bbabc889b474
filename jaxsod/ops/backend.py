"""Which lowering the ops take."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax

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
