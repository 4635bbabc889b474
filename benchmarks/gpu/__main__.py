"""Checks a GPU, and times both networks on it against PyTorch. It needs no data and no network.

    python -m benchmarks.gpu [--out DIR] [--rehearse]

All sides compile at once, each in a process of its own, and are then timed one by one. Each row is
saved as it finishes. `--rehearse` runs narrow networks, which a CPU can manage.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import networks
from benchmarks.speed.cases import ROOT, Case, Side
from benchmarks.speed.rows import Table
from jaxsod.files import write_text
from jaxsod.parallel import thread_map

NETWORKS = ("aanet", "sdcnet")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("scores/gpu"))
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--patience", type=float, default=420, help="seconds for compiling")
    arguments, began = parser.parse_args(), time.monotonic()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the sides share the GPU's memory
    table = Table(arguments.out / "speed.json")
    if (device := str(table.machine["device"])) == "cpu" and not arguments.rehearse:
        parser.error('JAX finds no GPU. Install it with pip install ".[cuda]".')

    checks = [start_check(name) for name in NETWORKS]
    with tempfile.TemporaryDirectory() as scratch:
        small = {"batch": 2, "size": 64, "narrow": True} if arguments.rehearse else {}
        cases = [
            Case.recipe(name, training, device, Path(scratch), dtype="bfloat16", **small)
            for training, name in itertools.product((True, False), NETWORKS)
        ]
        list(thread_map(networks.write_weights, cases[: len(NETWORKS)]))
        sides = {"jaxsod": ("side_jaxsod", "profile"), **networks.PYTORCH}
        started = {c: {name: Side(c, *side) for name, side in sides.items()} for c in cases}
        found = [json.loads(check.communicate()[0] or "null") for check in checks]
        write_text(arguments.out / "checks.json", json.dumps(found, indent=1) + "\n")
        ready = {
            case: {n: s for n, s in row.items() if s.is_ready_by(began + arguments.patience)}
            for case, row in started.items()
        }
        kernels = {}
        for case, row in ready.items():
            timed = {name: side.time() for name, side in row.items()}
            if ours := timed.pop("jaxsod", None):
                table.add(networks.compared(case, ours, timed))
                kernels[str(case)] = json.loads(case.file(f"{case.training}.kernels").read_text())
                write_text(arguments.out / "kernels.json", json.dumps(kernels, indent=1) + "\n")

    print(table, f"It took {time.monotonic() - began:.0f} s.", sep="\n\n")
    results = [result for network in found if network for result in network]
    for result in results:
        print("{check}: {value:.2g}, limit {limit}".format(**result))
    passed = all(found) and all(result["value"] < result["limit"] for result in results)
    complete = all(len(row) == len(sides) for row in ready.values())
    print("All passed." if passed and complete else "A check failed, or a side is missing.")
    return 0 if passed and complete else 1


def start_check(network: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "benchmarks.gpu.checks", network]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


if __name__ == "__main__":
    sys.exit(main())
