"""Many methods on one set, and HCE on large maps, against PySODMetrics as whole processes.

    python benchmarks/comparing.py --masks DUTS-TE/DUTS-TE-Mask --large cars/masks [--every N]

Each method's maps are the masks, warped and blurred, with a stray object and, for every second
method, a faint floor. With `--every N`, PySODMetrics is timed on every Nth method, and scaled up.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from processes import measure

from jaxsod import images
from jaxsod.parallel import thread_map

METHODS = 10
PEER = """
import json, pathlib, sys, warnings
import cv2, py_sod_metrics as sod
warnings.simplefilter("ignore")
scores = {}
for method in sys.argv[2:]:
    meters = [sod.MAE(), sod.Smeasure(), sod.Emeasure(), sod.Fmeasure(), sod.WeightedFmeasure()]
    meters = [sod.HumanCorrectionEffortMeasure()] if sys.argv[1] == "hce" else meters
    for path in sorted(pathlib.Path("masks").iterdir()):
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        saliency = cv2.imread(f"{method}/{path.name}", cv2.IMREAD_GRAYSCALE)
        for meter in meters:
            meter.step(saliency, mask)
    found = {name: value for meter in meters for name, value in meter.get_results().items()}
    names = {"mae": "mae", "sm": "s_measure", "wfm": "weighted_f", "hce": "hce"}
    scores[method] = {ours: found[name] for name, ours in names.items() if name in found}
json.dump(scores, open("peer.json", "w"))
"""


def imperfect(mask: np.ndarray, method: int, seed: int) -> np.ndarray:
    rng, (height, width) = np.random.default_rng([method, seed]), mask.shape
    drift = np.eye(2, 3) + rng.normal(0, 0.004 * (1 + method / 3), (2, 3)) * (1, 1, width)
    coarse = cv2.resize(cv2.warpAffine(mask, drift, (width, height)), (88, 88)).astype(np.float32)
    cv2.circle(coarse, rng.integers(88, size=2).tolist(), 5, (float(rng.uniform(0, 255)),), -1)
    logits = (cv2.GaussianBlur(coarse, (0, 0), 1.2) - 128) / 16
    logits += cv2.resize(rng.normal(0, 1.5 if method % 2 else 0.3, (11, 11)), (88, 88))
    return images.quantise(1 / (1 + np.exp(-cv2.resize(logits, (width, height)))))


def write_files(folder: Path, masks: Path, methods: list[str]) -> int:
    def write(job: tuple[int, Path]) -> None:
        mask = images.read_map(job[1])
        maps = {name: imperfect(mask, i, job[0]) for i, name in enumerate(methods)}
        for name, pixels in ({"masks": mask} | maps).items():
            cv2.imwrite(str(folder / name / f"{job[1].stem}.png"), pixels)

    for name in ("masks", *methods):
        (folder / name).mkdir()
    files = [path for path in sorted(masks.iterdir()) if path.suffix != ".jpg"]
    return len(list(thread_map(write, enumerate(files))))


def row(masks: Path, count: int, metric: str, every: int) -> str:
    methods = [f"method{i}" for i in range(count)]
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["JAXSOD_CACHE"] = Path(name), f"{name}/cache"
        files = write_files(folder, masks, methods)
        command = [sys.executable, "-m", "jaxsod", "score", "--masks=masks", "--no-report"]
        ours = measure([*command, "--metrics", metric, "--maps", *methods], folder, cores=2)
        timed = methods[::every]
        peer = measure([sys.executable, "-c", PEER, metric, *timed], folder, cores=2)
        scores = {r["method"]: r for r in json.loads((folder / "scores/scores.json").read_text())}
        for method, expected in json.loads((folder / "peer.json").read_text()).items():
            for key, value in expected.items():
                assert abs(scores[method][key] - value) < 1e-6, (method, key)
    seconds = peer.seconds * count / len(timed)
    title = f"HCE, {files:,} masks" if metric == "hce" else f"{count} methods, {files:,} masks"
    times = f"{seconds:.1f} s | {ours.seconds:.2f} s | {seconds / ours.seconds:.1f}×"
    return f"| {title} | {times} | {ours.megabytes:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--masks", type=Path, help="for ten methods")
    parser.add_argument("--large", type=Path, help="2-megapixel masks, for HCE")
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    print("| Job | PySODMetrics | jaxsod | Ratio | jaxsod's memory |\n|---" + "|--:" * 4 + "|")
    if arguments.large:
        print(row(arguments.large, 1, "hce", 1), flush=True)
    if arguments.masks:
        print(row(arguments.masks, METHODS, "mae", arguments.every))


if __name__ == "__main__":
    main()
