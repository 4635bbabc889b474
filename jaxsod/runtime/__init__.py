"""Process-wide settings that make JAX start and run faster. The commands apply them first."""

import gc

from jaxsod.runtime.allocator import keep_freed_memory
from jaxsod.runtime.compilation import cache_compilations
from jaxsod.runtime.hosts import join_hosts

__all__ = ["cache_compilations", "collect_garbage_rarely", "join_hosts", "keep_freed_memory"]


def collect_garbage_rarely() -> None:
    """Tracing a step makes many lasting objects, which each full collection would visit."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
