"""`jaxsod score --no-report` against a plain PySODMetrics loop, as whole processes.

    python benchmarks/scoring.py [--source DIR]

The pairs are generated unless DIR holds real ones, in `masks/` and `maps/`.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from processes import measure

from jaxsod import images
from jaxsod.data.scenes import scene

PEER = """
import json, pathlib, sys, warnings
import cv2, py_sod_metrics as sod
warnings.simplefilter("ignore")
meters = [sod.MAE(), sod.Smeasure(), sod.Emeasure(), sod.Fmeasure(), sod.WeightedFmeasure()]
for path in sorted(pathlib.Path("masks").iterdir()):
    mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    saliency = cv2.imread(f"maps/{path.name}", cv2.IMREAD_GRAYSCALE)
    for meter in meters:
        meter.step(saliency, mask)
results = {name: value for meter in meters for name, value in meter.get_results().items()}
json.dump({"mae": results["mae"], "weighted_f": results["wfm"]}, open("peer.json", "w"))
"""
OURS = [sys.executable, "-m", "jaxsod", "score", "--maps=maps", "--masks=masks", "--no-report"]


def generated_pair(seed: int) -> list[np.ndarray]:
    """A mask, and a map that is blurred, a little off, and has a faint false alarm."""
    mask, other = (images.resize(scene(s)[1], 300, 400) for s in (seed, seed + 1))
    saliency = np.maximum(np.roll(mask, 4, axis=1), other // 8)
    return [np.uint8(255) * (mask > 128), cv2.GaussianBlur(saliency, (0, 0), 3)]


def write_pairs(
    folder: Path, count: int, source: Path | None, size: tuple[int, int] | None
) -> None:
    """Up to 5,000 different pairs, repeated as links under other names."""
    real = sorted((source / "masks").iterdir()) if source else []
    distinct = min(count, len(real) or 500, 5000)
    for i, kind in itertools.product(range(count), ("masks", "maps")):
        path = folder / kind / f"{i:06}.png"
        path.parent.mkdir(exist_ok=True)
        if i >= distinct:
            os.link(folder / kind / f"{i % distinct:06}.png", path)
        elif source and not size:
            path.write_bytes((source / kind / real[i].name).read_bytes())
        else:
            if source:
                pixels = images.read_map(source / kind / real[i].name)
            else:
                pixels = generated_pair(i)[kind == "maps"]
            pixels = images.resize(pixels, *size) if size else pixels
            path.write_bytes(images.encode(pixels, compress_level=6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path)
    source = parser.parse_args().source
    print(
        "| Pairs | Cores | PySODMetrics | jaxsod | Ratio | jaxsod's memory |\n|---"
        + "|--:" * 5
        + "|"
    )
    for count, size in ((5000, None), (20, None), (20, (2160, 3840)), (50_000, None)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_pairs(folder, count, source, size)
            peer = measure([sys.executable, "-c", PEER], folder) if count <= 5000 else None
            for cores in (2, 1) if count == 5000 else (2,):
                shutil.rmtree(folder / "scores", ignore_errors=True)  # or it would score nothing
                ours = measure(OURS, folder, cores)
                columns = ["", f"{ours.seconds:.2f} s", ""]
                if peer:
                    (scores,) = json.loads((folder / "scores/scores.json").read_text())
                    for metric, value in json.loads((folder / "peer.json").read_text()).items():
                        assert abs(scores[metric] - value) < 1e-6, metric
                    columns[::2] = f"{peer.seconds:.2f} s", f"{peer.seconds / ours.seconds:.1f}×"
                label = f"{count:,}" + " at 4K" * bool(size)
                row = " | ".join([label, str(cores), *columns, f"{ours.megabytes:.0f} MB"])
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
