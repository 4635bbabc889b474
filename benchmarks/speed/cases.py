"""What the sides share: a case, its files, and how a call is timed."""

import dataclasses
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.rows import Timing
from jaxsod import images
from jaxsod.config import Config
from jaxsod.config_io import load_config, with_overrides
from jaxsod.data.scenes import scene
from jaxsod.runtime import allocator

ROOT = Path(__file__).parents[2]


@dataclasses.dataclass(frozen=True)
class Case:
    network: str
    training: bool
    dtype: str
    batch: int
    size: int
    device: str
    folder: str  # for the weights and the outputs

    @classmethod
    def recipe(
        cls, network: str, training: bool, device: str, folder: Path, **other: Any
    ) -> "Case":
        config = load_config(network)
        size = (training and config.data.crop) or config.data.size
        case = cls(network, training, "float32", config.batch_size, size, device, str(folder))
        return dataclasses.replace(case, **other)

    @property
    def title(self) -> str:
        return {"aanet": "AANet", "sdcnet": "SDCNet"}.get(self.network, self.network)

    def __str__(self) -> str:
        job = "training" if self.training else "inference"
        return f"{self.title} {job}, {self.dtype}, {self.batch}×{self.size}²"

    def config(self) -> Config:
        """The recipe at a constant rate, with random weights so that nothing is downloaded."""
        constant = {"optimizer.schedule": "steps", "optimizer.warmup": 0, "optimizer.drops": ()}
        overrides = constant | {"dtype": self.dtype, "model.pretrained": False}
        return with_overrides(load_config(self.network), overrides)

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.network}.{suffix}")

    def examples(self) -> dict[str, np.ndarray]:
        pairs = [
            [images.resize(x, self.size, self.size) for x in scene(i)] for i in range(self.batch)
        ]
        return dict(zip(("image", "mask"), map(np.stack, zip(*pairs, strict=True)), strict=True))

    def run(self, module: str, *words: str) -> str:
        """Runs a module of this package on the case, and returns the last line that it prints."""
        command = [sys.executable, "-m", f"benchmarks.speed.{module}"]
        command += [json.dumps(dataclasses.asdict(self)), *words]
        return subprocess.check_output(command, cwd=ROOT, text=True).strip().rpartition("\n")[2]

    def time(self, module: str, *words: str) -> tuple[Timing, np.ndarray]:
        """A side's timing and outputs: its logits, or the losses of its first two steps."""
        print(f"preparing {self}: {module} {' '.join(words)}", file=sys.stderr)
        return Timing(**json.loads(self.run(module, *words))), np.load(self.file("npy"))


def given_case() -> Case:
    """The case that `Case.run` gave this process. Every side gets jaxsod's allocator settings."""
    allocator.keep_freed_memory()
    return Case(**json.loads(sys.argv[1]))


def median_seconds(call: Callable[[], object]) -> float:
    """Of at least three calls, and at least two seconds of them, once the heap has settled."""
    print("timing", file=sys.stderr)
    seconds: list[float] = []
    warm_ups = 0
    while len(seconds) < 3 or sum(seconds) < 2:
        started, in_kernel = time.perf_counter(), os.times().system
        call()
        seconds.append(time.perf_counter() - started)
        if os.times().system - in_kernel > seconds[-1] / 10 and warm_ups < 6:  # on fresh pages
            warm_ups += 1
            seconds.pop()
    return statistics.median(seconds)


def report(case: Case, call: Callable[[], np.ndarray], gpu_bytes: Callable[[], int]) -> None:
    """Times `call` for `Case.time`. Peak memory leaves out the first call, which compiles."""
    first = call()
    allocator.release_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    second = call()
    np.save(case.file("npy"), [first, second] if case.training else first)
    seconds = median_seconds(call)
    kilobytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    peak = 1024 * kilobytes if case.device == "cpu" else gpu_bytes()
    print(json.dumps({"seconds": seconds, "gigabytes": peak / 1e9}))
