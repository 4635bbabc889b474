"""Thinning a mask to lines one pixel wide (Zhang and Suen, 1984), as scikit-image does."""

import cv2
import numpy as np

from jaxsod.metrics.counts import Pixels

# A neighbourhood is a byte, with a bit for each neighbour clockwise from the top left. The two
# alternating passes remove a pixel that has one of these. They are scikit-image's choices, which
# published HCE figures rest on, and differ from the paper's at corners.
_REMOVABLE = (
    "0306070a0b0c0e0f1c1e1f283c70787c828386878f9fa0a1c1c2c3c6c7cfe1e3e7f0f1f3",
    "070a0f181a1c1e1f28383c3e3f60686c70787c7e8287a0b0c0c1c3c7e0e1f0f1f8f9fc",
)
_PASSES = [np.isin(np.arange(256), list(bytes.fromhex(codes))) for codes in _REMOVABLE]
_NEIGHBOURS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])


def skeleton(mask: Pixels) -> Pixels:
    """Of a mask of 0 and 1. A pass looks only at pixels whose neighbours have lately changed."""
    padded = np.pad(mask, 1)
    bits = np.zeros((3, 3), np.float32)
    bits[tuple(_NEIGHBOURS.T + 1)] = 2 ** np.arange(8)
    codes: np.ndarray = cv2.filter2D(padded, -1, bits, borderType=cv2.BORDER_CONSTANT).ravel()
    alive, offsets = padded.ravel().view(bool), _NEIGHBOURS @ (padded.shape[1], 1)
    either, places = _PASSES[0] | _PASSES[1], np.empty(len(alive), np.int32)

    candidates, passes = np.flatnonzero(alive & (codes < 255)), 0
    while len(candidates := candidates[alive[candidates] & either[codes[candidates]]]):
        removed = candidates[_PASSES[passes % 2][codes[candidates]]]
        alive[removed] = False
        around = removed + offsets[:, None]
        for direction, neighbours in enumerate(around):
            codes[neighbours] &= 255 - (1 << (direction + 4) % 8)
        candidates = np.concatenate([candidates, around[alive[around]]])
        # Of the copies of one pixel, only the last to write its place finds it there.
        places[candidates] = order = np.arange(len(candidates))
        candidates, passes = candidates[places[candidates] == order], passes + 1
    return padded[1:-1, 1:-1]
