"""`jaxsod predict` and the Python API with the built-in model, as whole processes.

    python benchmarks/predicting.py PHOTOS

PHOTOS is a folder of at least 200 benchmark photos. The yardstick is one float32 forward pass of
the full-size AANet twin in PyTorch.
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
    photos = sorted(parser.parse_args().photos.iterdir())[:200]
    yardstick = twin_forward_seconds()
    print(f"One forward pass of the twin: {yardstick:.3f} s\n")
    print("| Case | Time | Per photo, in passes | Peak memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "photos").mkdir()
        for photo in photos:
            shutil.copy(photo, folder / "photos")
        Image.open(photos[0]).resize((6000, 4000)).save(folder / "large.jpg", quality=92)
        one = f"photos/{photos[0].name}"
        measure([*PREDICT, one], folder)  # fills the caches
        for case, command, count in (
            ("200 photos", [*PREDICT, "photos"], len(photos)),
            ("200 cut-outs", [*PREDICT, "photos", "--output=cutout"], len(photos)),
            ("200 photos, one by one in Python", [sys.executable, "-c", PYTHON_LOOP], len(photos)),
            ("One photo", [*PREDICT, one], 0),
            ("One 24-megapixel cut-out", [*PREDICT, "large.jpg", "--output=cutout"], 0),
        ):
            cost = measure(command, folder)
            passes = f"{cost.seconds / count / yardstick:.2f}" if count else ""
            print(
                f"| {case} | {cost.seconds:.1f} s | {passes} | {cost.megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
