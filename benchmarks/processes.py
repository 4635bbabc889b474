"""The time and peak memory of a whole command, on Linux."""

import contextlib
import dataclasses
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import psutil


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # of the command and its workers together
    output: str


def measure(
    command: Sequence[object], folder: Path | None = None, cores: int | None = None
) -> Cost:
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, chosen),
    )
    while True:
        try:
            output, _ = process.communicate(timeout=0.25)
            break
        except subprocess.TimeoutExpired:
            with contextlib.suppress(psutil.Error, OSError):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(map(_peak_bytes, [parent, *parent.children(recursive=True)])))
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output}")
    return Cost(time.perf_counter() - started, peak / 1e6, output)


def _peak_bytes(process: psutil.Process) -> int:
    """Its highest resident memory so far. Pages that workers share are counted for each."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
