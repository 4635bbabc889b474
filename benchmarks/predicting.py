"""`jaxsod predict` and the Python API with the built-in model, as whole processes.

    python benchmarks/predicting.py PHOTOS LARGE

PHOTOS holds at least 100 benchmark photos, and LARGE some of 2 megapixels. The yardstick is
one float32 forward pass of the full-size AANet twin in PyTorch.
"""

import argparse
import shutil
import sys
import tempfile
import timeit
from pathlib import Path

import torch
import twins
from PIL import Image
from processes import measure

PREDICT = [sys.executable, "-m", "jaxsod", "predict", "--out=out", "--overwrite"]
PYTHON_LOOP = """
import pathlib, jaxsod
detector = jaxsod.load()
for path in pathlib.Path("photos").iterdir():
    detector(path)
"""


def twin_forward_seconds() -> float:
    network = twins.Network("aanet").eval().to(memory_format=torch.channels_last)
    image = torch.randn(1, 320, 320, 3).permute(0, 3, 1, 2)
    with torch.inference_mode():
        return sorted(timeit.repeat(lambda: network(image), number=1, repeat=9))[4]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("large", type=Path)
    arguments = parser.parse_args()
    photos, large = (sorted(f.iterdir())[:100] for f in (arguments.photos, arguments.large))
    yardstick = twin_forward_seconds()
    print(f"One forward pass of the twin: {yardstick:.3f} s\n")
    print("| Case | Time | Each further photo | Peak memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "photos").mkdir()
        for photo in photos:
            shutil.copy(photo, folder / "photos")
        (folder / "medium").mkdir()
        for number, photo in enumerate(large):
            Image.open(photo).convert("RGB").save(folder / f"medium/{number}.jpg", quality=92)
        Image.open(large[0]).convert("RGB").resize((6000, 4000)).save(folder / "large.jpg")
        one = f"photos/{photos[0].name}"
        measure([*PREDICT, one], folder)  # fills the caches
        starts = [measure([*PREDICT, one], folder) for _ in range(5)]
        start = sorted(starts, key=lambda cost: cost.seconds)[2]
        print(f"| One mask | {start.seconds:.2f} s | | {start.megabytes:.0f} MB |")
        for case, command, count in (
            ("100 masks", [*PREDICT, "photos"], len(photos)),
            ("100 masks, `--no-refine`", [*PREDICT, "photos", "--no-refine"], len(photos)),
            ("100 masks, one by one in Python", [sys.executable, "-c", PYTHON_LOOP], len(photos)),
            (f"{len(large)} large cut-outs", [*PREDICT, "medium", "--output=cutout"], len(large)),
            ("One 24-megapixel cut-out", [*PREDICT, "large.jpg", "--output=cutout"], 1),
        ):
            cost = measure(command, folder)
            each = (cost.seconds - start.seconds) / max(count - 1, 1)
            passes = f"{each:.3f} s, {each / yardstick:.2f} passes" if count > 1 else ""
            print(
                f"| {case} | {cost.seconds:.1f} s | {passes} | {cost.megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
