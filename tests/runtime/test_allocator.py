import os
import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, since the settings cannot be undone.
FLAGS_OF_A_BLOCK_AFTER_A_TRIM = """
import ctypes, pathlib, re, time
from jaxsod.runtime import allocator

libc = ctypes.CDLL(None)
libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
before = libc.sbrk(0)
allocator.keep_freed_memory()
print(libc.sbrk(0) - before)
libc.malloc_trim(0)  # as protobuf does
middle = libc.malloc(2**28) + 2**27
time.sleep(1)
areas = pathlib.Path("/proc/self/smaps").read_text()
for start, end, flags in re.findall(r"^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", areas, re.M | re.S):
    if int(start, 16) <= middle < int(end, 16):
        print(flags)
"""


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="no huge pages here"
)
@pytest.mark.parametrize(
    ("environment", "is_on"),
    [({}, True), ({"JAXSOD_ALLOCATOR": "off"}, False), ({"JAX_PLATFORMS": "cuda"}, False)],
)
def test_the_heap_is_on_huge_pages_after_a_trim_and_reserves_nothing(environment, is_on):
    command = [sys.executable, "-c", FLAGS_OF_A_BLOCK_AFTER_A_TRIM]
    grown, *flags = subprocess.check_output(
        command, text=True, env=os.environ | environment
    ).split()
    assert ("hg" in flags) == is_on
    assert int(grown) < 2**24
