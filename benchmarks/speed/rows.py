"""A row of the benchmark, and the table of them."""

import dataclasses
from collections.abc import Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float | None = None  # the process's peak, or the GPU's


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    ours: Timing
    peers: dict[str, Timing]
    target: str
    notes: dict[str, float] = dataclasses.field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        ratios = {name: peer.seconds / self.ours.seconds for name, peer in self.peers.items()}
        return dataclasses.asdict(self) | {"ratios": ratios}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Row":
        peers = {name: Timing(**peer) for name, peer in record["peers"].items()}
        return cls(record["name"], Timing(**record["ours"]), peers, record["target"])


def as_markdown(rows: Sequence[Row], targets: bool = True) -> str:
    def shown(timing: Timing) -> str:
        memory = f", {timing.gigabytes:.1f} GB" if timing.gigabytes else ""
        return f"{timing.seconds:.3g} s{memory}"

    lines = [["Row", "jaxsod", "Peers", "Over the fastest", "Target"], ["---", "--:"] * 2 + ["---"]]
    for row in rows:
        peers = "; ".join(f"{name} {shown(peer)}" for name, peer in row.peers.items())
        fastest = min((peer.seconds for peer in row.peers.values()), default=None)
        ratio = f"{fastest / row.ours.seconds:.2f}×" if fastest else ""
        lines.append([row.name, shown(row.ours), peers, ratio, row.target])
    return "\n".join(f"| {' | '.join(line if targets else line[:-1])} |" for line in lines)
