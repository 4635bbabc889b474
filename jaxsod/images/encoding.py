"""From arrays to files."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from jaxsod.files import write_bytes
from jaxsod.images.pixels import Pixels


def encode(pixels: Pixels, format: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    # Above level 1, PNG takes several times as long to save about a tenth.
    Image.fromarray(pixels).save(buffer, format, **{"compress_level": 1} | options)
    return buffer.getvalue()


def write_png(path: Path, pixels: Pixels, colour_profile: bytes | None = None) -> None:
    write_bytes(path, encode(pixels, icc_profile=colour_profile))
