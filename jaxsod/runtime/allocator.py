"""Settings of glibc's allocator that suit a network on a CPU."""

import ctypes
import functools
import mmap
import os
import platform
import threading
import time
from pathlib import Path

from jaxsod.runtime import device

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


@functools.cache
def keep_freed_memory() -> None:
    """Makes glibc reuse large blocks. Call it before JAX starts its threads.

    On a CPU, XLA allocates a step's working memory afresh on every step. By default glibc hands
    that back to the kernel, which then has to fault in and clear each page again.
    """
    is_wanted = os.environ.get("JAXSOD_ALLOCATOR") != "off" and device.will_be_cpu()
    if is_wanted and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
            libc.mallopt(option, value)
        libc.sbrk.restype = ctypes.c_void_p
        threading.Thread(target=_watch_heap, args=(libc, libc.sbrk(0)), daemon=True).start()


def release_freed_memory() -> None:
    """Gives back the pages of freed blocks, but keeps the heap's addresses."""
    ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(2**48))


def _watch_heap(libc: ctypes.CDLL, start: int) -> None:
    """Keeps the heap on huge pages, and gives freed memory back whenever the process grows."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    start, needed = start // mmap.PAGESIZE * mmap.PAGESIZE, 0
    while True:
        # With 4 kB pages, XLA's products keep waiting for address translation. The advice does not
        # reach what the heap gains later, as it does again after each of protobuf's trims.
        length = ctypes.c_size_t(max(libc.sbrk(0) - start, 0))
        libc.madvise(ctypes.c_void_p(start), length, mmap.MADV_HUGEPAGE)
        # One small allocation inside a freed block makes it too short to reuse. Without a release,
        # the process would then hold a step's working memory twice.
        if resident() > needed + max(needed // 8, 2**28):
            release_freed_memory()
            needed = max(needed, resident())
        time.sleep(0.02)
