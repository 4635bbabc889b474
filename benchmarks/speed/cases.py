"""What the sides share: a case, its files, and how a call is timed."""

import dataclasses
import json
import os
import select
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
NARROW = {
    "model.encoder": "resnet18",
    "model.encoder_width": 16,
    "model.pretrained": False,
    "model.width": 8,
}

Timed = tuple[Timing, np.ndarray]  # with a side's logits, or the losses of its first two steps


@dataclasses.dataclass(frozen=True)
class Case:
    network: str
    training: bool
    dtype: str
    batch: int
    size: int
    device: str
    folder: str  # for the weights and the outputs
    narrow: bool = False

    @classmethod
    def recipe(cls, network: str, training: bool, device: str, folder: Path, **other: Any) -> Case:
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
        return with_overrides(
            load_config(self.network), overrides | (NARROW if self.narrow else {})
        )

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.network}.{suffix}")

    def examples(self) -> dict[str, np.ndarray]:
        pairs = [
            [images.resize(x, self.size, self.size) for x in scene(i)] for i in range(self.batch)
        ]
        return dict(zip(("image", "mask"), map(np.stack, zip(*pairs, strict=True)), strict=True))

    def command(self, module: str, *words: str) -> list[str]:
        """For a module of this package, which takes the case from `given_case`."""
        case = json.dumps(dataclasses.asdict(self))
        return [sys.executable, "-m", f"benchmarks.speed.{module}", case, *words]

    def time(self, module: str, *words: str) -> Timed:
        side = Side(self, module, *words)
        if not side.is_ready_by(None):
            raise RuntimeError(f"{module} failed on {self}.")
        return side.time()


class Side:
    """A process that compiles its side of a case, and then waits for its turn to be timed."""

    def __init__(self, case: Case, module: str, *words: str) -> None:
        self._name = " ".join([f"{case}:", module, *words])
        print(f"preparing {self._name}", file=sys.stderr)
        self._outputs = Path(case.folder, f"{id(self)}.npy")
        self._process = subprocess.Popen(
            case.command(module, *words, str(self._outputs)),
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def is_ready_by(self, deadline: float | None) -> bool:
        """By `time.monotonic`. One that is not is ended, so that it slows no other."""
        output, line = self._process.stdout, b"..."
        while line and line != b"ready\n":
            patience = deadline and max(deadline - time.monotonic(), 0)
            line = output.readline() if select.select([output], [], [], patience)[0] else b""
        if not line:
            print(f"gave up on {self._name}", file=sys.stderr)
            self._process.kill()
        return bool(line)

    def time(self) -> Timed:
        last_line = self._process.communicate(b"\n")[0].splitlines()[-1]
        return Timing(**json.loads(last_line)), np.load(self._outputs)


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


def report(
    case: Case,
    call: Callable[[], Any],
    fetch: Callable[[Any], np.ndarray] = np.asarray,
    gpu_bytes: Callable[[], int] = int,
) -> None:
    """Times `call` for a `Side`. Peak memory leaves out the first call, which compiles.

    On a GPU, calls are queued back to back as training queues them, and only the last is fetched.
    """
    queued = 1 if case.device == "cpu" else 20

    def burst() -> None:
        for _ in range(queued):
            output = call()
        fetch(output)

    first = np.array(fetch(call()))
    allocator.release_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    second = fetch(call())
    np.save(sys.argv[-1], [first, second] if case.training else first)
    if queued > 1:
        burst()  # CUDA graphs are recorded in the first few calls
    print("ready", flush=True)
    if not sys.stdin.readline():
        sys.exit("The benchmark has ended.")
    seconds = median_seconds(burst) / queued
    kilobytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    peak = 1024 * kilobytes if case.device == "cpu" else gpu_bytes()
    print(json.dumps({"seconds": seconds, "gigabytes": peak / 1e9}))
