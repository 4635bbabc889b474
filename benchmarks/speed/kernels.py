"""A compiled program's time, kernel by kernel."""

import collections
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

_CALLS = 5


def profile(call: Callable[[], Any], program: str) -> list[dict[str, Any]]:
    """The slowest first, each with the name that JAX gave its operation. `program` is HLO text."""
    pattern = r'^\s*(?:ROOT )?%?(\S+) = .*op_name="([^"]*)"'
    operations = dict(re.findall(pattern, program, re.MULTILINE))
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            jax.block_until_ready([call() for _ in range(_CALLS)])
        trace = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    planes = [plane for plane in trace.planes if "GPU" in plane.name] or trace.planes
    spent: dict[tuple[str, str], float] = collections.defaultdict(float)
    for event in (e for plane in planes for line in plane.lines for e in line.events):
        if instruction := dict(event.stats).get("hlo_op"):
            spent[event.name[:80], instruction] += event.duration_ns / 1e3 / _CALLS
    return [
        {"microseconds": round(time, 1), "kernel": kernel, "instruction": name}
        | {"operation": operations.get(name)}
        for (kernel, name), time in sorted(spent.items(), key=lambda item: -item[1])
    ]
