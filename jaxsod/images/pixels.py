"""8-bit pixels, and how numbers of any other type become them."""

import numpy as np
from jaxtyping import Float, Shaped, UInt8
from PIL import Image

from jaxsod.errors import UserError

Rgb = UInt8[np.ndarray, "height width 3"]
Grey = UInt8[np.ndarray, "height width"]
Pixels = UInt8[np.ndarray, "height width *channels"]

_OVERSHOOT = 0.2  # of the full range, by which cubic resizing or sharpening may leave it
_DEPTHS = (8, 10, 12, 14, 16)  # sensors store all of these in 16 bits


def eight_bit(values: Shaped[np.ndarray, "height width *channels"], name: str) -> Pixels:
    """Files and arrays, of photos, maps and masks, all take their scale from here."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "b":
        return values.astype(np.uint8) * np.uint8(255)
    numbers = values.astype(np.float32)
    low, high = float(numbers.min()), float(numbers.max())
    if values.dtype.kind == "u" and values.itemsize == 2:
        if high == 65535 and (values[values < 65535] < 256).all():
            return values.clip(max=255).astype(np.uint8)  # class numbers, and a mark for "ignore"
        widened = not (values % 257).any()  # from 8 bits, however dark it is
        full = 65535 if widened else next(2**bits - 1 for bits in _DEPTHS if high < 2**bits)
    elif values.dtype.kind in "iu":
        full = 255 if low >= 0 and high <= 255 else 0
    else:
        full = _float_range(numbers, low, high)
    if not full:
        found = "but some are NaN" if np.isnan(high) else f"not from {low:.4g} to {high:.4g}"
        raise UserError(
            f"{name} is {values.dtype}, so its values must run from 0 to "
            f"{255 if values.dtype.kind in 'iu' else 1}, {found}. Logits need a sigmoid."
        )
    return quantise((numbers / np.float32(full)).clip(0, 1))


def _float_range(numbers: Float[np.ndarray, "..."], low: float, high: float) -> int:
    """The value that stands for white, or 0 if neither 1 nor 255 can."""
    if low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return 1
    if high >= 128:
        return 255 if low >= -255 * _OVERSHOOT and high <= 255 * (1 + _OVERSHOOT) else 0
    return 255 if low >= 0 and not (numbers % 1).any() else 0


def quantise(probabilities: Float[np.ndarray, "height width *channels"]) -> Pixels:
    """From [0, 1] to the 8-bit map that is saved and scored."""
    return (probabilities * np.float32(255) + np.float32(0.5)).astype(np.uint8)


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    """Bilinear, and antialiased when shrinking."""
    image = Image.fromarray(pixels)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3))


def on_colour(pixels: Rgb, alpha: Grey, colour: str | tuple[int, ...]) -> Rgb:
    page = Image.new("RGB", alpha.shape[::-1], colour)
    page.paste(Image.fromarray(pixels), mask=Image.fromarray(alpha))
    return np.asarray(page)
