"""Generated data: simple scenes for the demo and tests, and plain backgrounds with no object."""

import json
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from jaxsod import images
from jaxsod.files import build_once, cache_dir

SPLITS = {"train": range(400), "test": range(10_000, 10_060)}  # the seeds of each split's scenes


def scene_folder(split: str) -> Path:
    return build_once(cache_dir() / "scenes-1" / split, lambda f: write_scenes(f, SPLITS[split]))


def identity(split: str) -> tuple[list[str], str]:
    """The digests of a split's photos, and its fingerprint, as stored models and runs know them.

    They are fixed, since each release of Pillow may write the same pixels as other bytes.
    """
    known = json.loads(Path(__file__).with_suffix(".json").read_text())[split]
    return known["photos"].split(), known["fingerprint"]


def write_scenes(folder: Path, seeds: range) -> None:
    for seed in seeds:
        photo, mask = scene(seed)
        images.write_png(folder / "images" / f"{seed:05}.png", photo)
        images.write_png(folder / "masks" / f"{seed:05}.png", mask)


def scene(seed: int) -> tuple[images.Rgb, images.Grey]:
    """One or two textured blobs on a mottled background, and their mask."""
    rng = np.random.default_rng(seed)
    height, width = map(int, rng.integers(96, 160, size=2))
    ground = rng.uniform(60, 195, 3)
    photo = ground + 25 * _clouds(rng, height, width, cells=5)
    mask = np.zeros((height, width), bool)
    for _ in range(rng.integers(1, 3)):
        angles = np.linspace(0, 2 * np.pi, 60)
        lobes = sum(
            rng.uniform(0, 0.18) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 5)
        )
        radii = rng.uniform(0.15, 0.28) * min(height, width) * (1 + lobes)
        x, y = rng.uniform(0.25, 0.75, 2) * (width, height)
        canvas = Image.new("1", (width, height))
        outline = zip(x + radii * np.cos(angles), y + radii * np.sin(angles), strict=True)
        ImageDraw.Draw(canvas).polygon(list(outline), fill=1)
        blob = np.asarray(canvas)
        colour = ground + rng.choice((-1, 1), 3) * rng.uniform(30, 90, 3)
        photo[blob] = (colour + 20 * _clouds(rng, height, width, cells=24))[blob]
        mask |= blob
    return _with_grain(rng, photo, 4), mask * np.uint8(255)


def plain_background(seed: int, size: int) -> images.Rgb:
    """A wall, a sky or a sheet of paper: uneven light and texture, but nothing salient."""
    rng = np.random.default_rng([1, seed])
    level = rng.choice([rng.uniform(0, 255), 0, 255], p=[0.9, 0.05, 0.05])
    photo = np.full((size, size, 3), level + rng.choice([0, 12, 60]) * rng.standard_normal(3))
    if rng.random() < 0.1:
        return _with_grain(rng, photo, 0)
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j][..., None]
    photo += rng.normal(0, 15) * x + rng.normal(0, 20) * y - rng.exponential(10) * (x**2 + y**2)
    for cells in (3, 12, 48, 160):
        texture = _clouds(rng, size, size, cells)
        photo += rng.choice([0, rng.exponential(5)]) * (texture[..., :1] + 0.2 * texture)
    return _with_grain(rng, photo, rng.choice([0, rng.exponential(4)]))


def _clouds(
    rng: np.random.Generator, height: int, width: int, cells: int
) -> Float[np.ndarray, "height width 3"]:
    planes = [Image.fromarray(p) for p in rng.standard_normal((3, cells, cells), np.float32)]
    return np.dstack([np.asarray(plane.resize((width, height))) for plane in planes])


def _with_grain(rng: np.random.Generator, photo: np.ndarray, grain: float) -> images.Rgb:
    return (photo + grain * rng.standard_normal(photo.shape)).clip(0, 255).astype(np.uint8)
