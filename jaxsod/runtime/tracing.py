"""A cache of traced programs. JAX's own spares the compiler, but not the tracing before it."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax
import jax

from jaxsod.files import cache_dir, digest, write_bytes
from jaxsod.runtime import device

_CHECK = len(digest(b""))


def remembered(key: object, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for this key, with this code and these settings of JAX."""
    settings = sorted(jax.config.values.items()), jax.default_backend()
    path = cache_dir() / "traced" / digest(ascii((_code(), settings, key)).encode())
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if digest(stored[_CHECK:]).encode() == stored[:_CHECK]:
            return stored[_CHECK:]
    content = make()
    with contextlib.suppress(OSError):  # the cache may be read-only
        write_bytes(path, digest(content).encode() + content)
    return content


def traced_once(function: Callable[..., Any], key: Callable[[], object]) -> Callable[..., Any]:
    """`function`, to be jitted. `key()` must tell it from any other that jaxsod's code can make.

    It may return arrays, and lists and dicts of them.
    """

    def call(*arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = [(x.shape, x.dtype) for x in leaves]

        def trace() -> bytes:
            platforms = ["cpu"] if device.is_cpu_chosen() else None  # an export would not notice
            flat = jax.jit(lambda *leaves: function(*jax.tree.unflatten(structure, leaves)))
            abstract = (jax.ShapeDtypeStruct(*shape) for shape in shapes)
            return bytes(jax.export.export(flat, platforms=platforms)(*abstract).serialize())

        paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(arguments)]
        content = remembered((key(), paths, shapes), trace)
        return jax.export.deserialize(bytearray(content)).call(*leaves)

    return call


@functools.cache
def _code() -> tuple[str, ...]:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return jax.__version__, flax.__version__, digest(b"".join(p.read_bytes() for p in sources))
