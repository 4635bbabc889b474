"""Process-wide settings that make JAX start and run faster. The commands apply them first."""

import ctypes
import functools
import mmap
import platform
import threading
import time
from pathlib import Path

import jax

from jaxsod.errors import UserError
from jaxsod.files import cache_dir

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def cache_compilations() -> None:
    """Keeps compiled programs on disk, unless the user has already chosen a folder for them."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


@functools.cache
def keep_freed_memory() -> None:
    """Makes glibc reuse large blocks. Call it before JAX starts its threads.

    On a CPU, XLA allocates a step's working memory afresh on every step. By default glibc hands
    that back to the kernel, which then has to fault in and clear each page again.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
            libc.mallopt(option, value)
        threading.Thread(target=_trim_when_growing, args=(libc,), daemon=True).start()


def _trim_when_growing(libc: ctypes.CDLL) -> None:
    """Gives freed memory back whenever the process outgrows its size so far.

    One small allocation inside a freed block makes it too short to reuse. Without this, the process
    would then hold a step's working memory twice.
    """

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    needed = 0
    while True:
        time.sleep(0.05)
        if resident() > needed + max(needed // 8, 2**28):
            libc.malloc_trim(0)
            needed = max(needed, resident())


def join_hosts(coordinator: str | None, count: int | None, index: int | None) -> None:
    """Connects to the other hosts of a run. JAX reads what is left out from Slurm or MPI."""
    try:
        jax.distributed.initialize(coordinator, count, index)
    except ValueError as error:
        raise UserError(f"{error} Give --coordinator, --hosts and --host-index.") from error
