"""Random numbers and random fields, as the views need them."""

import math

import cv2
import numpy as np
from jaxtyping import Float32

Plane = Float32[np.ndarray, "side side"]
Colours = Float32[np.ndarray, "side side 3"]  # in 0..255


class Dice:
    def __init__(self, rng: np.random.Generator, side: int) -> None:
        self.rng, self.side = rng, side

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Each doubling is as likely as any other."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def about_zero(self, deviation: float) -> float:
        return float(self.rng.normal(0, deviation))

    def tint(self, deviation: float) -> Float32[np.ndarray, " 3"]:
        return deviation * self.rng.standard_normal(3, np.float32)

    def clouds(self, cells: int, side: int | None = None) -> Plane:
        """Smooth noise of deviation about 1."""
        noise = self.rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(noise, (side or self.side,) * 2, interpolation=cv2.INTER_CUBIC)

    def pixel(self, where: np.ndarray) -> tuple[int, int]:
        """The row and column of a true pixel, or of any if there is none."""
        found = np.flatnonzero(where)
        position = self.rng.choice(found) if len(found) else self.rng.integers(where.size)
        return divmod(int(position), where.shape[1])


def blur(x: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 3:
        return cv2.GaussianBlur(x, (0, 0), sigma)
    small = cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma / 2), x.shape[1::-1])


def mix(front: Colours, back: Colours, alpha: Plane) -> Colours:
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


def in_colour(plane: Plane) -> Colours:
    """Three copies, which NumPy multiplies several times faster than a broadcast."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def flat(colour: np.ndarray, side: int) -> Colours:
    return np.tile(np.asarray(colour, np.float32), side * side).reshape(side, side, 3)
