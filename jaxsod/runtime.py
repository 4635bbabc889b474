"""Process-wide settings that make JAX start and run faster. The commands apply them first."""

import gc

import jax

from jaxsod.allocator import keep_freed_memory
from jaxsod.errors import UserError
from jaxsod.files import cache_dir

__all__ = ["cache_compilations", "collect_garbage_rarely", "join_hosts", "keep_freed_memory"]


def cache_compilations() -> None:
    """Keeps compiled programs on disk, unless the user has already chosen a folder for them."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def collect_garbage_rarely() -> None:
    """Tracing a step makes many lasting objects, which each full collection would visit."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)


def join_hosts(coordinator: str | None, count: int | None, index: int | None) -> None:
    """Connects to the other hosts of a run. JAX reads what is left out from Slurm or MPI."""
    try:
        jax.distributed.initialize(coordinator, count, index)
    except ValueError as error:
        raise UserError(f"{error} Give --coordinator, --hosts and --host-index.") from error
