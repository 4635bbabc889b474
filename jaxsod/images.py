"""The one place where files become arrays and arrays become files."""

import dataclasses
import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from jaxtyping import UInt8
from PIL import ExifTags, Image, ImageCms, ImageOps

from jaxsod.errors import UserError
from jaxsod.files import write_bytes

pillow_heif.register_heif_opener()
# Pillow refuses more than 178 megapixels before decoding. Its warning at half of that is noise.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

EXTENSIONS = frozenset(
    ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()  # noqa: SIM905
)

Rgb = UInt8[np.ndarray, "height width 3"]
Grey = UInt8[np.ndarray, "height width"]
ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


@dataclasses.dataclass(frozen=True)
class Photo:
    """An upright photo."""

    pixels: Rgb
    alpha: Grey | None = None
    colour_profile: bytes | None = None

    def visible(self) -> Rgb:
        """The photo as a viewer shows it, on white: colours hidden by transparency do not count."""
        return self.pixels if self.alpha is None else on_colour(self.pixels, self.alpha, "white")


def on_colour(pixels: Rgb, alpha: Grey, colour: str | tuple[int, ...]) -> Rgb:
    page = Image.new("RGB", alpha.shape[::-1], colour)
    page.paste(Image.fromarray(pixels), mask=Image.fromarray(alpha))
    return np.asarray(page)


def read_photo(source: ImageSource) -> Photo:
    image = decode(source)
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK" and profile:  # inks have no colour without their profile
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        return Photo(np.asarray(converted))
    if Image.getmodebase(image.mode) != "RGB" and image.mode != "P":
        profile = None  # a grey profile cannot describe RGB output
    image, alpha = eight_bit(image), None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return Photo(pixels, alpha if alpha is not None and alpha.min() < 255 else None, profile)


def read_map(source: ImageSource) -> Grey:
    """A saliency map, as 8-bit grey."""
    image = eight_bit(decode(source))
    alpha = cut_out_alpha(image)
    return (
        np.asarray(image if image.mode == "L" else image.convert("L")) if alpha is None else alpha
    )


def quantise(probabilities: np.ndarray) -> Grey:
    """From [0, 1] to the 8-bit map that is saved and scored."""
    return (probabilities * np.float32(255) + np.float32(0.5)).astype(np.uint8)


def resize(pixels: UInt8[np.ndarray, "height width *rgb"], height: int, width: int) -> np.ndarray:
    """Bilinear, and antialiased when shrinking."""
    image = Image.fromarray(pixels)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3))


def encode(pixels: np.ndarray, format: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    # Above level 1, PNG takes several times as long to save about a tenth.
    Image.fromarray(pixels).save(buffer, format, **{"compress_level": 1} | options)
    return buffer.getvalue()


def write_png(path: Path, pixels: np.ndarray, colour_profile: bytes | None = None) -> None:
    write_bytes(path, encode(pixels, icc_profile=colour_profile))


def decode(source: ImageSource) -> Image.Image:
    """The image, upright."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        return ImageOps.exif_transpose(source)
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            ImageOps.exif_transpose(image, in_place=True)  # this also decodes it
            return image
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        name = "The data" if isinstance(source, bytes) else source
        raise UserError(f"{name} cannot be read as an image: {error}") from error


def _from_array(array: np.ndarray) -> Image.Image:
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise UserError(
            f"An image array must be [height, width], or that by 3 or 4, not {list(array.shape)}."
        )
    if array.dtype == np.uint16 and array.max() > 255:
        array = np.rint(array / 257)
    elif array.dtype != np.uint8:
        peak = 1 if array.dtype.kind in "fb" else 255
        if not (array.min() >= 0 and array.max() <= peak):
            raise UserError(f"An image of type {array.dtype} must have values from 0 to {peak}.")
        array = quantise(array) if peak == 1 else array
    return Image.fromarray(array.astype(np.uint8, copy=False))


def eight_bit(image: Image.Image) -> Image.Image:
    """Scales Pillow's deep grey modes, which its own `convert` clips."""
    if image.mode[0] not in "IF":
        return image
    array = np.nan_to_num(np.asarray(image)).clip(0, 65535)
    full = 65535 if array.max() > 255 else 1 if image.mode == "F" and array.max() <= 1 else 255
    return Image.fromarray(quantise(array / full))


def cut_out_alpha(image: Image.Image) -> Grey | None:
    """The alpha channel, if it hides part of the image."""
    if not image.has_transparency_data:
        return None
    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 128 else None


def orientation_and_shape(path: Path) -> tuple[int, tuple[int, int]]:
    """A file's EXIF orientation, and its height and width once upright."""
    try:
        with Image.open(path) as image:
            # The base class's method: PNG's own would decode the file to look behind the pixels.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
            turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow turns its size
            return orientation, image.size if turned else image.size[::-1]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} cannot be read as an image: {error}") from error
