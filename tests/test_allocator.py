import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, since the settings cannot be undone.
FLAGS_OF_A_BLOCK_AFTER_A_TRIM = """
import ctypes, pathlib, re, time
from jaxsod import allocator

allocator.keep_freed_memory()
libc = ctypes.CDLL(None)
libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
libc.malloc_trim(0)  # as protobuf does
trimmed, deadline = libc.sbrk(0), time.monotonic() + 10
while libc.sbrk(0) < trimmed + 2**28 and time.monotonic() < deadline:
    time.sleep(0.1)
time.sleep(0.2)
middle = libc.malloc(2**28) + 2**27
areas = pathlib.Path("/proc/self/smaps").read_text()
for start, end, flags in re.findall(r"^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", areas, re.M | re.S):
    if int(start, 16) <= middle < int(end, 16):
        print(flags)
"""


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="no huge pages here"
)
def test_the_heap_keeps_huge_pages_after_a_library_trims_it():
    command = [sys.executable, "-c", FLAGS_OF_A_BLOCK_AFTER_A_TRIM]
    assert "hg" in subprocess.check_output(command, text=True).split()
