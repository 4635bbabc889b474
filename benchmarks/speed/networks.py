"""The rows that time a whole network: against its peers, and against plain Flax."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed.cases import Case
from benchmarks.speed.rows import Row, Timing

PYTORCH = {"eager": ("side_pytorch", "eager"), "compiled": ("side_pytorch", "compiled")}
# Training, batch and size. No lowering was chosen by its speed on these.
UNTUNED = ((True, 3, 256), (False, 3, 352), (False, 1, 512))
# Name, batch and size. DINOv2's side is that of its patches for images of 256 and 352.
BACKBONES = (
    *((name, 8, 224) for name in ("convnext_tiny", "swin_tiny", "dinov2_base")),
    *(("convnext_tiny", 3, 352), ("swin_tiny", 3, 352), ("dinov2_base", 3, 308)),
)


def against_peers(
    networks: Sequence[str], device: str, folder: Path, only: str = ""
) -> Iterator[Row]:
    on_cpu = device == "cpu"
    dtypes = ("float32", "bfloat16") if on_cpu else ("bfloat16",)
    jobs = ((True, 8), (False, 1), (False, 8)) if on_cpu else ((True, 8), (False, 8))
    for dtype, (training, batch), network in itertools.product(dtypes, jobs, networks):
        case = Case.recipe(network, training, device, folder, dtype=dtype, batch=batch)
        sides, target = PYTORCH, "2×" if dtype == "float32" else "1×"
        if not on_cpu:
            target = "2× eager, 1× compiled"
        elif dtype == "float32" and not training:
            sides = sides | {"ONNX Runtime": ("side_onnx",)}
        if only in str(case):
            yield _compare(case, sides, target)


def against_plain_flax(networks: Sequence[str], device: str, folder: Path) -> Iterator[Row]:
    for (training, batch, size), network in itertools.product(UNTUNED, networks):
        case = Case.recipe(network, training, device, folder, batch=batch, size=size)
        yield _compare(case, {"plain Flax": ("side_jaxsod", "plain")}, "1×")


def backbones(folder: Path, only: str = "") -> Iterator[Row]:
    """Each newer backbone's training step on a CPU, from its pretrained weights."""
    for name, batch, size in BACKBONES:
        case = Case(name, True, "float32", batch, size, "cpu", str(folder))
        if only in str(case):
            yield _compare(
                case, {"eager": ("side_backbone", "eager")}, "1×", case.time("side_backbone")
            )


def write_weights(case: Case) -> None:
    if not case.file("pt").exists():
        Case.recipe(case.network, False, case.device, Path(case.folder), batch=4).run("weights")


def time_jaxsod(case: Case) -> tuple[Timing, np.ndarray]:
    write_weights(case)
    return case.time("side_jaxsod")


def _compare(
    case: Case,
    sides: dict[str, tuple[str, ...]],
    target: str,
    timed: tuple[Timing, np.ndarray] | None = None,
) -> Row:
    ours, expected = timed or time_jaxsod(case)
    row = Row(str(case), ours, {}, target)
    for name, side in sides.items():
        if side == ("side_onnx",):
            case.run("side_pytorch", "export")
        row.peers[name], outputs = case.time(*side)
        difference = float(np.linalg.norm(outputs - expected) / np.linalg.norm(expected))
        row.notes[f"relative difference from {name}"] = difference
        if not difference < _tolerance(case):
            raise RuntimeError(f"{name} computes something else: {dataclasses.asdict(row)}")
    return row


def _tolerance(case: Case) -> float:
    """A training case compares losses, of which the second follows an update."""
    if case.dtype == "bfloat16":
        return 0.05 if case.training else 0.2
    return 0.02 if case.training else 1e-3
