"""A row of the benchmark, and the table of them."""

import dataclasses
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxsod.files import write_text

_FIND_DEVICE = "import jax; d = jax.devices()[0]; print(d.platform, d.device_kind, sep='\\n')"


@dataclasses.dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float | None = None  # the process's peak, or the GPU's


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    ours: Timing
    peers: dict[str, Timing]
    notes: dict[str, float] = dataclasses.field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        ratios = {name: peer.seconds / self.ours.seconds for name, peer in self.peers.items()}
        return dataclasses.asdict(self) | {"ratios": ratios}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Row:
        peers = {name: Timing(**peer) for name, peer in record["peers"].items()}
        return cls(record["name"], Timing(**record["ours"]), peers)


def as_markdown(rows: Sequence[Row]) -> str:
    def shown(timing: Timing) -> str:
        memory = f", {timing.gigabytes:.1f} GB" if timing.gigabytes else ""
        time = (
            f"{timing.seconds:.3g} s" if timing.seconds > 0.1 else f"{1000 * timing.seconds:.3g} ms"
        )
        return time + memory

    lines = [["Row", "jaxsod", "Peers", "Over the fastest"], ["---", "--:"] * 2]
    for row in rows:
        peers = "; ".join(f"{name} {shown(peer)}" for name, peer in row.peers.items())
        fastest = min((peer.seconds for peer in row.peers.values()), default=None)
        ratio = f"{fastest / row.ours.seconds:.2f}×" if fastest else ""
        lines.append([row.name, shown(row.ours), peers, ratio])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Table:
    """Its file is written again after each row, so that a run cut short loses nothing."""

    def __init__(self, path: Path) -> None:
        self.path, self.machine, self.rows = path, _describe_machine(), list[Row]()

    def add(self, row: Row) -> None:
        self.rows.append(row)
        print(as_markdown([row]).splitlines()[-1], file=sys.stderr)
        record = {"machine": self.machine, "rows": [row.record() for row in self.rows]}
        write_text(self.path, json.dumps(record, indent=1) + "\n")

    def __str__(self) -> str:
        return f"{self.machine}\n\n{as_markdown(self.rows)}\n\nWritten to {self.path}"


def _describe_machine() -> dict[str, object]:
    # In another process, so that this one takes no memory on a GPU.
    found = subprocess.check_output([sys.executable, "-c", _FIND_DEVICE], text=True)
    device, kind = found.splitlines()[:2]
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0].strip("\t: ")
    return {
        "device": device,
        "name": cpu if device == "cpu" else kind,
        "cores": len(os.sched_getaffinity(0)),
        "python": platform.python_version(),
    } | {name: importlib.metadata.version(name) for name in ("jax", "torch", "onnxruntime")}
