"""Less flicker: each mask leans toward the last, wherever the picture itself has only moved."""

import cv2
import numpy as np

from jaxsod.images import Rgb
from jaxsod.inference.windows import Plane

_FLOW_SIDE = 320  # the long side at which motion is measured
_MEMORY = 0.75  # the last mask's share, where the picture matches exactly
_MISMATCH = 10.0  # levels of colour, at which that share has fallen to a third


class Steadier:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._last: tuple[Rgb, np.ndarray, Plane] | None = None

    def __call__(self, photo: Rgb, mask: Plane) -> Plane:
        height, width = mask.shape
        scale = min(_FLOW_SIDE / max(height, width), 1)
        size = max(round(scale * width), 48), max(round(scale * height), 48)
        grey = cv2.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), size, None, 0, 0, cv2.INTER_AREA)
        if self._last:
            last_photo, last_grey, last_mask = self._last
            flow = self._flow.calc(grey, last_grey, None)  # type: ignore[call-overload]
            origins = cv2.resize(
                flow * np.divide((width, height), size, dtype=np.float32), mask.shape[::-1]
            )
            origins[..., 0] += np.arange(width, dtype=np.float32)
            origins[..., 1] += np.arange(height, dtype=np.float32)[:, None]

            # Grain differs from pixel to pixel and averages out. A wrong match does not.
            moved = _moved(last_photo, origins, cv2.INTER_LINEAR)
            change = cv2.absdiff(cv2.blur(moved, (3, 3)), cv2.blur(photo, (3, 3)))
            mismatch = cv2.transform(change, np.full((1, 3), 0.5))
            mismatch = cv2.dilate(mismatch, np.ones((3, 3), np.uint8))
            shares = _MEMORY * np.exp(-((np.arange(256, dtype=np.float32) / _MISMATCH) ** 2))
            before = _moved(last_mask, origins, cv2.INTER_CUBIC)  # a linear one would blur
            mask = (mask + cv2.LUT(mismatch, shares) * (before - mask)).clip(0, 1)
        self._last = photo, grey, mask
        return mask


def _moved(field: np.ndarray, origins: np.ndarray, method: int) -> np.ndarray:
    return cv2.remap(field, origins, None, method, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
