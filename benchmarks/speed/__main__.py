"""AANet and SDCNet at full size against their PyTorch twins, on the CPU.

    python -m benchmarks.speed [--rows networks sizes backbones pipeline commands] [--data-dir DIR]

Every side runs alone, in a process of its own. Only the rows `pipeline` and `commands` need data:
DUTS-TR and DUTS-TE, or part of them. Only `backbones` downloads anything: their weights.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.speed import commands, networks, pipeline
from benchmarks.speed.rows import Table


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
    os.environ["JAX_PLATFORMS"] = "cpu"
    names = arguments.networks or ["aanet", "sdcnet"]
    data_dir = arguments.data_dir and arguments.data_dir.resolve()
    wanted = arguments.rows or [
        "networks",
        "sizes",
        *(["pipeline", "commands"] if data_dir else []),
    ]
    if {"pipeline", "commands"} & set(wanted) and not data_dir:
        parser.error("the rows pipeline and commands need --data-dir")

    table = Table(arguments.out)
    with tempfile.TemporaryDirectory() as scratch:
        makers = {
            "networks": networks.against_peers(names, Path(scratch), arguments.only),
            "sizes": networks.against_plain_flax(names, Path(scratch)),
            "backbones": networks.backbones(Path(scratch), arguments.only),
            "pipeline": pipeline.against_data_loader(data_dir),
            "commands": commands.against_bare_steps(names, data_dir, Path(scratch)),
        }
        for row in (row for name in wanted for row in makers[name]):
            table.add(row)
    print(table)


if __name__ == "__main__":
    main()
