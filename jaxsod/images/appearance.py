"""Knowing a photo again after it was saved anew, resized, mirrored or made grey.

An appearance is 512 bits: the signs of fixed random projections of the photo's coarse detail. The
share of bits in which two differ is the angle between those details, over 180°. Stored models hold
appearances, so nothing that decides the bits may change.
"""

import functools
import hashlib

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image

from jaxsod.images.pixels import Rgb

BYTES = 64
Appearances = UInt8[np.ndarray, "photos 64"]

_SIDE, _FREQUENCIES = 32, 16
# 14°. Copies are mostly within 5°, and two cars in one studio and pose are over 30° apart.
_MOST_DIFFERENT_BITS = 40
_NEIGHBOURS = np.arange(-2, 2)


def appearance(photo: Rgb) -> UInt8[np.ndarray, " 64"]:
    """All zeros, which match nothing, for a photo with no detail."""
    small = Image.fromarray(photo).convert("L").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
    waves, emphasis, projections = _constants()
    detail = waves @ np.asarray(small, np.float64) @ waves.T * emphasis
    if np.asarray(small).std() < 1:
        return np.zeros(BYTES, np.uint8)
    mirrored = detail * (-1.0) ** np.arange(_FREQUENCIES)
    # The second half is the mirror image's first half, so mirroring only swaps the two.
    return np.packbits([projections @ view.ravel() > 0 for view in (detail, mirrored)])


def look_alikes(photos: Appearances, among: Appearances) -> Int[np.ndarray, " photos"]:
    """For each photo, the position of one in `among` that looks the same, or -1.

    Near copies agree over long runs of bits. So with `among` sorted by the bits from some point on,
    a copy is likely to be a neighbour, and over all starting points it is nearly sure to be.
    """
    found = np.full(len(photos), -1)
    if not len(among) or not len(photos):
        return found
    views = photos, np.roll(photos, BYTES // 2, axis=1)
    for start in range(0, BYTES, 2):
        keys = _keys(among, start)
        order = keys.argsort()
        for view in views:
            left = np.flatnonzero((found < 0) & photos.any(axis=1))
            places = keys[order].searchsorted(_keys(view[left], start))[:, None] + _NEIGHBOURS
            near = order[places.clip(0, len(order) - 1)]
            rows, columns = _are_alike(view[left, None], among[near]).nonzero()
            found[left[rows]] = near[rows, columns]
    return found


def _are_alike(a: np.ndarray, b: np.ndarray) -> Bool[np.ndarray, "photos neighbours"]:
    different = np.bitwise_count(a.view(np.uint64) ^ b.view(np.uint64))
    return different.sum(axis=-1, dtype=np.uint16) <= _MOST_DIFFERENT_BITS


def _keys(appearances: Appearances, start: int) -> Int[np.ndarray, " photos"]:
    window = appearances.take(range(start, start + 8), axis=1, mode="wrap")
    return window.view(">u8")[:, 0].astype(np.uint64)


@functools.cache
def _constants() -> tuple[Float[np.ndarray, "..."], ...]:
    frequency = np.arange(_FREQUENCIES)
    waves = np.cos(np.pi * frequency[:, None] * (np.arange(_SIDE) + 0.5) / _SIDE)
    waves[0] /= np.sqrt(2)
    # A photo's contrast falls with frequency. Undoing that keeps a shared backdrop from deciding.
    emphasis = np.hypot(frequency[:, None], frequency)
    count = 4 * BYTES * _FREQUENCIES**2
    noise = hashlib.shake_128(b"jaxsod").digest(count // 8)  # NumPy's generators may change
    signs = np.unpackbits(np.frombuffer(noise, np.uint8)) * 2.0 - 1
    return waves, emphasis, signs.reshape(4 * BYTES, -1)
