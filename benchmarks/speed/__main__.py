"""AANet and SDCNet at full size against their PyTorch twins, on whichever device JAX finds.

    python -m benchmarks.speed [--rows networks sizes backbones pipeline commands] [--data-dir DIR]

Every side runs alone, in a process of its own. Only the rows `pipeline` and `commands` need data:
DUTS-TR and DUTS-TE, or part of them. Only `backbones` downloads anything: their weights.
"""

import argparse
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import commands, networks, pipeline
from benchmarks.speed.rows import Row, as_markdown
from jaxsod.files import write_text

_FIND_DEVICE = "import jax; d = jax.devices()[0]; print(d.platform, d.device_kind, sep='\\n')"


def describe_machine() -> dict[str, object]:
    # In another process, so that this one takes no memory on a GPU.
    device, kind = subprocess.check_output([sys.executable, "-c", _FIND_DEVICE], text=True).split(
        "\n"
    )[:2]
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0].strip("\t: ")
    return {
        "device": device,
        "name": cpu if device == "cpu" else kind,
        "cores": len(os.sched_getaffinity(0)),
        "python": platform.python_version(),
    } | {name: importlib.metadata.version(name) for name in ("jax", "torch", "onnxruntime")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=("aanet", "sdcnet"))
    parser.add_argument(
        "--rows", nargs="+", choices=("networks", "sizes", "backbones", "pipeline", "commands")
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="TEXT",
        help="of the networks' rows, those with this in their name",
    )
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--out", type=Path, default=Path("scores/speed.json"))
    arguments = parser.parse_args()
    machine, names = describe_machine(), arguments.networks or ["aanet", "sdcnet"]
    device, data_dir = str(machine["device"]), arguments.data_dir and arguments.data_dir.resolve()
    wanted = arguments.rows or [
        "networks",
        *(["sizes"] if device == "cpu" else []),
        *(["pipeline", "commands"] if data_dir else []),
    ]
    if {"pipeline", "commands"} & set(wanted) and not data_dir:
        parser.error("the rows pipeline and commands need --data-dir")

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        makers = {
            "networks": networks.against_peers(names, device, Path(scratch), arguments.only),
            "sizes": networks.against_plain_flax(names, device, Path(scratch)),
            "backbones": networks.backbones(Path(scratch), arguments.only),
            "pipeline": pipeline.against_data_loader(data_dir),
            "commands": commands.against_bare_steps(names, device, data_dir, Path(scratch)),
        }
        for row in (row for name in wanted for row in makers[name]):
            rows.append(row)
            print(as_markdown(rows).splitlines()[-1], file=sys.stderr)
            record = {"machine": machine, "rows": [row.record() for row in rows]}
            write_text(arguments.out, json.dumps(record, indent=1) + "\n")
    print(machine, as_markdown(rows), f"Written to {arguments.out}", sep="\n\n")


if __name__ == "__main__":
    main()
