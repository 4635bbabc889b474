"""Finding the object's part of the photo, and drawing it again from there."""

import cv2
import numpy as np

from jaxsod import images
from jaxsod.images import Rgb, hints
from jaxsod.inference import windows
from jaxsod.inference.alpha import LIKELY
from jaxsod.inference.stage import Stage
from jaxsod.inference.windows import Plane, Window

_MARGINS = (0.12, 0.5)  # the second is for an object that turns out to run past the first
_FIRST_SHARE = 0.15  # of the result, which the first stage keeps
_VAGUEST = 8  # pixels of blur, for a hint that is hardly trusted


def look_closer(photo: Rgb, logits: Plane, closer: Stage | None) -> tuple[Window, Plane]:
    """A window outside which all is background, and the logits that span it."""
    found = logits >= min(LIKELY, logits.max() - 1)
    size = (closer.size, closer.size) if closer else logits.shape
    for margin in _MARGINS:
        window = windows.around(found, photo.shape, margin)
        first = windows.resampled(logits, photo.shape, window, size)
        if not closer or logits.max() < LIKELY:  # it has only ever been shown objects
            return window, first
        first = first.clip(-hints.SURE, hints.SURE)
        hint = closer.trust * cv2.GaussianBlur(first, (0, 0), _VAGUEST * (1 - closer.trust) + 0.01)
        view = np.dstack([images.resize(photo[window], *size), hints.encode(hint)])
        second = _FIRST_SHARE * first + (1 - _FIRST_SHARE) * closer(view[None])[0]
        if not _is_cut_off(second, window, photo.shape):
            break
    return window, second


def _is_cut_off(logits: Plane, window: Window, shape: tuple[int, ...]) -> bool:
    return any(
        (part.start > 0 and lines[0].max() > 0) or (part.stop < side and lines[-1].max() > 0)
        for part, side, lines in zip(window, shape, (logits, logits.T), strict=False)
    )
