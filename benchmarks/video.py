"""Video's rate, memory, flicker and smear, on a generated clip whose masks are known.

    python benchmarks/video.py PHOTO MASK BACKGROUND [--frames 60]

The object of PHOTO stands still, then crosses BACKGROUND, under fresh grain in each frame.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from processes import measure

import jaxsod
from jaxsod import images
from jaxsod.inference.video import decoding, encoding
from jaxsod.inference.video.frames import Clip, Moment

HEIGHT, WIDTH, SIDE, SPEED = 360, 640, 280, 12  # the object's square, and its pixels a frame
TICK = Fraction(1, 25)
PREDICT = [sys.executable, "-m", "jaxsod", "predict", "--overwrite", "--out"]


def places(count: int) -> np.ndarray:
    travelled = SPEED * (np.arange(count) - count // 2).clip(min=0) % (2 * (WIDTH - SIDE))
    return WIDTH - SIDE - abs(WIDTH - SIDE - travelled)


def write_clip(path: Path, count: int, arguments: argparse.Namespace) -> None:
    front = Image.fromarray(images.resize(images.read_photo(arguments.photo).pixels, SIDE, SIDE))
    alpha = Image.fromarray(images.resize(images.read_map(arguments.mask), SIDE, SIDE))
    back = images.resize(images.read_photo(arguments.background).pixels, HEIGHT, WIDTH)

    def frames() -> Iterator[tuple[Moment, Image.Image]]:
        for number, left in enumerate(places(count)):
            frame = Image.fromarray(cv2.GaussianBlur(back, (0, 0), 3))
            frame.paste(front, (int(left), 40), alpha)
            grain = np.random.default_rng(number).normal(0, 5, (HEIGHT, WIDTH, 1))
            pixels = (np.asarray(frame) + grain).clip(0, 255).astype(np.uint8)
            yield Moment(number * TICK, TICK), Image.fromarray(pixels)

    encoding.write(frames(), Clip(iter(()), count, 1 / TICK, TICK), path, "mp4")


def pictures(path: Path) -> list[np.ndarray]:
    return [photo.pixels for _, photo in decoding.read(path).frames]


def report(name: str, masks: list[np.ndarray], truth: np.ndarray) -> None:
    """Flicker is the change between frames once the motion is undone. Smear would raise errors."""
    placed = np.zeros((HEIGHT, WIDTH))
    placed[40 : 40 + SIDE, :SIDE] = truth
    held = [np.roll(m, -left, axis=1) for m, left in zip(masks, places(len(masks)), strict=True)]
    for part, frames in zip(("still", "moving"), np.array_split(held, 2), strict=True):
        flicker = abs(np.diff(frames, axis=0)).mean() / placed.mean()
        error = abs(frames - placed).mean() / placed.mean()
        print(f"{name}, {part}: flicker {flicker:.2%}, error {error:.2%} of the object's area")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photo", "mask", "background"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--frames", type=int, default=60)
    arguments = parser.parse_args()
    count = arguments.frames
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_clip(folder / "short.mp4", count, arguments)
        write_clip(folder / "long.mp4", 4 * count, arguments)
        for number, pixels in enumerate(frames := pictures(folder / "short.mp4")):
            images.write_png(folder / f"photos/{number:04}.png", pixels)
        start = [measure([*PREDICT, "out", "photos/0000.png"], folder) for _ in range(2)][1].seconds
        for title, frame_count, words in (
            ("Photos to cut-outs", count, ["out", "photos", "--output=cutout"]),
            ("Video to WebM cut-out", count, ["out.webm", "short.mp4", "--output=cutout"]),
            ("Video to MP4 mask", count, ["masks.mp4", "short.mp4"]),
            ("Four times as long", 4 * count, ["out.webm", "long.mp4", "--output=cutout"]),
        ):
            cost = measure([*PREDICT, *words], folder)
            rate = (frame_count - 1) / (cost.seconds - start)
            print(f"{title}: {rate:.2f} frames a second, {cost.megabytes:.0f} MB", flush=True)
        truth = images.resize(images.read_map(arguments.mask), SIDE, SIDE) / 255
        report("Frame by frame", jaxsod.load()(frames), truth)
        report("As video", [p[..., 1] / 255 for p in pictures(folder / "masks.mp4")], truth)


if __name__ == "__main__":
    main()
