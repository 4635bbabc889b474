"""Settings of glibc's allocator that suit a network on a CPU."""

import ctypes
import functools
import mmap
import os
import platform
import threading
import time
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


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
        libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
        start = libc.sbrk(0) // mmap.PAGESIZE * mmap.PAGESIZE
        end = _ask_for_huge_pages(libc, start)
        threading.Thread(target=_watch_heap, args=(libc, start, end), daemon=True).start()


def release_freed_memory() -> None:
    ctypes.CDLL(None).malloc_trim(_reserve())


def _reserve() -> ctypes.c_size_t:
    """How far the heap's addresses reach ahead of its use. They take no memory until then."""
    return ctypes.c_size_t(os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE * 3 // 4)


def _ask_for_huge_pages(libc: ctypes.CDLL, start: int) -> int:
    """With 4 kB pages, XLA's matrix products keep waiting for address translation.

    Returns the address at which the huge pages end, or 0 if it asked for none.
    """
    import resource  # Windows has no such module

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        return 0  # the reserve would count against that limit
    libc.free(ctypes.c_void_p(libc.malloc(_reserve())))
    end: int = libc.sbrk(0)
    libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_HUGEPAGE)
    return end


def _watch_heap(libc: ctypes.CDLL, start: int, end: int) -> None:
    """Renews the reserve after a trim, and gives freed memory back whenever the process grows."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    needed = 0
    while True:
        time.sleep(0.05)
        # Protobuf trims the heap after every 10,000 messages, and a record is a message.
        if libc.sbrk(0) < end:
            end = _ask_for_huge_pages(libc, start)
        # One small allocation inside a freed block makes it too short to reuse. Without a release,
        # the process would then hold a step's working memory twice.
        if resident() > needed + max(needed // 8, 2**28):
            release_freed_memory()
            needed = max(needed, resident())
