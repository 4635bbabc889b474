"""From arrays to files."""

import io
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from jaxsod.errors import UserError
from jaxsod.files import write_bytes
from jaxsod.images.pixels import Pixels

# Pillow's name for each format, the longest side that it holds, and its settings.
_FORMATS: dict[str, tuple[str, int, dict[str, Any]]] = {
    # Level 1 is a third larger and little quicker. Level 3 is a third slower, for 5% less.
    "png": ("PNG", 2**31 - 1, {"compress_level": 2}),
    "webp": ("WEBP", 16_383, {"lossless": True, "exact": True, "method": 1, "quality": 0}),
    "jpg": ("JPEG", 65_500, {"quality": 95, "subsampling": 0}),
}


def encode(pixels: Pixels, format: str = "PNG", **options: Any) -> bytes:
    return _saved(Image.fromarray(pixels), format, _FORMATS["png"][2] | options)


def encode_image(image: Image.Image, format: str) -> bytes:
    """A result, with the colour profile and the DPI that its `info` holds."""
    name, longest, settings = _FORMATS[format]
    if max(image.size) > longest:
        raise UserError(f"{name} holds at most {longest:,} pixels a side. Choose the format png.")
    if format == "webp" and "dpi" in image.info:  # which has no field of its own for that
        exif, tags = Image.Exif(), ExifTags.Base
        exif[tags.XResolution], exif[tags.YResolution] = image.info["dpi"]
        exif[tags.ResolutionUnit] = 2  # inches
        settings = settings | {"exif": exif}
    return _saved(image, name, image.info | settings)


def write_png(path: Path, pixels: Pixels) -> None:
    write_bytes(path, encode(pixels))


def _saved(image: Image.Image, format: str, options: dict[Any, Any]) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
