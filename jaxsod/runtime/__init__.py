"""Process-wide settings that make JAX start and run faster. The commands apply them first."""

from jaxsod.runtime.allocator import keep_freed_memory
from jaxsod.runtime.compilation import cache_compilations
from jaxsod.runtime.hosts import join_hosts

__all__ = ["cache_compilations", "join_hosts", "keep_freed_memory"]
