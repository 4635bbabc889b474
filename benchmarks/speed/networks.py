"""The rows that time a whole network: against its peers, and against plain Flax."""

import dataclasses
import itertools
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed.cases import ROOT, Case, Timed
from benchmarks.speed.rows import Row

PYTORCH = {"eager": ("side_pytorch", "eager"), "compiled": ("side_pytorch", "compiled")}
# Training, batch and size. No lowering was chosen by its speed on these.
UNTUNED = ((True, 3, 256), (False, 3, 352), (False, 1, 512))
# Name, batch and size. DINOv2's side is that of its patches for images of 256 and 352.
BACKBONES = (
    *((name, 8, 224) for name in ("convnext_tiny", "swin_tiny", "dinov2_base")),
    *(("convnext_tiny", 3, 352), ("swin_tiny", 3, 352), ("dinov2_base", 3, 308)),
)


def against_peers(networks: Sequence[str], folder: Path, only: str = "") -> Iterator[Row]:
    jobs = ((True, 8), (False, 1), (False, 8))
    for dtype, (training, batch), name in itertools.product(
        ("float32", "bfloat16"), jobs, networks
    ):
        case, sides = Case.recipe(name, training, "cpu", folder, dtype=dtype, batch=batch), PYTORCH
        if dtype == "float32" and not training:
            sides = sides | {"ONNX Runtime": ("side_onnx",)}
        if only in str(case):
            yield _in_turn(case, time_jaxsod(case), sides)


def against_plain_flax(networks: Sequence[str], folder: Path) -> Iterator[Row]:
    for (training, batch, size), network in itertools.product(UNTUNED, networks):
        case = Case.recipe(network, training, "cpu", folder, batch=batch, size=size)
        yield _in_turn(case, time_jaxsod(case), {"plain Flax": ("side_jaxsod", "plain")})


def backbones(folder: Path, only: str = "") -> Iterator[Row]:
    """Each newer backbone's training step on a CPU, from its pretrained weights."""
    for name, batch, size in BACKBONES:
        case = Case(name, True, "float32", batch, size, "cpu", str(folder))
        if only in str(case):
            yield _in_turn(case, case.time("side_backbone"), {"eager": ("side_backbone", "eager")})


def write_weights(case: Case) -> None:
    if not case.file("pt").exists():
        command = dataclasses.replace(case, batch=4, dtype="float32").command("weights")
        subprocess.run(command, cwd=ROOT, env=os.environ | {"JAX_PLATFORMS": "cpu"}, check=True)


def time_jaxsod(case: Case) -> Timed:
    write_weights(case)
    return case.time("side_jaxsod")


def compared(case: Case, ours: Timed, peers: dict[str, Timed]) -> Row:
    row, expected = Row(str(case), ours[0], {}), ours[1]
    for name, (row.peers[name], outputs) in peers.items():
        difference = float(np.linalg.norm(outputs - expected) / np.linalg.norm(expected))
        row.notes[f"relative difference from {name}"] = difference
        if not difference < _tolerance(case):
            raise RuntimeError(f"{name} computes something else: {dataclasses.asdict(row)}")
    return row


def _in_turn(case: Case, ours: Timed, sides: dict[str, tuple[str, ...]]) -> Row:
    if ("side_onnx",) in sides.values():
        subprocess.run(case.command("side_pytorch", "export"), cwd=ROOT, check=True)
    return compared(case, ours, {name: case.time(*side) for name, side in sides.items()})


def _tolerance(case: Case) -> float:
    """A training case compares losses, of which the second follows an update."""
    if case.dtype == "bfloat16":
        return 0.05 if case.training else 0.2
    return 0.02 if case.training else 1e-3
