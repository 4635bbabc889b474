"""Random changes to a training pair."""

import math

import numpy as np
from PIL import Image

from jaxsod.config import DataConfig
from jaxsod.images import Grey, Rgb

_DEGREES, _SHIFT, _ZOOM, _BRIGHTNESS = 15, 0.1, 0.2, 0.25  # the most in either direction


def draw_flip(config: DataConfig, rng: np.random.Generator) -> bool:
    return "flip" in config.augment and rng.random() < 0.5


def augment(
    photo: Rgb, mask: Grey, config: DataConfig, flip: bool, rng: np.random.Generator
) -> tuple[Rgb, Grey]:
    def draw(name: str, most: float) -> float:
        return rng.uniform(-most, most) if name in config.augment else 0.0

    if flip:
        photo, mask = photo[:, ::-1], mask[:, ::-1]

    angle, zoom = math.radians(draw("rotate", _DEGREES)), 1 + draw("zoom", _ZOOM)
    shift = np.array([draw("shift", _SHIFT), draw("shift", _SHIFT)]) * len(mask)
    if angle or zoom != 1 or shift.any():
        cos, sin, centre = math.cos(angle) / zoom, math.sin(angle) / zoom, len(mask) / 2
        linear = np.array([[cos, sin], [-sin, cos]])
        matrix = np.column_stack([linear, centre + shift - centre * linear.sum(axis=1)])
        photo, mask = _warp(photo, matrix), _warp(mask, matrix)

    if brightness := draw("brightness", _BRIGHTNESS):
        photo = (photo * np.float32(1 + brightness)).clip(0, 255).astype(np.uint8)

    if config.crop:
        top, left = rng.integers(config.size - config.crop + 1, size=2)
        window = np.s_[top : top + config.crop, left : left + config.crop]
        photo, mask = photo[window], mask[window]
    return photo, mask


def _warp(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    image, method = Image.fromarray(pixels), Image.Transform.AFFINE
    return np.asarray(
        image.transform(image.size, method, matrix.ravel().tolist(), Image.Resampling.BILINEAR)
    )
