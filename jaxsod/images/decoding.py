"""From a file, a buffer or an array to upright 8-bit channels, whatever they show."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from jaxsod.errors import UserError
from jaxsod.images.pixels import Grey, Pixels, Rgb, eight_bit

with contextlib.suppress(ImportError):  # its wheels are GPL, so some users remove it
    import pillow_heif

    pillow_heif.register_heif_opener()
# Photoshop's history alone can pass Pillow's 1 MB. Its limit on all of a file's text still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY

ImageSource = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | ArrayLike

_END_OF_JPEG = b"\xff\xd9"


@dataclasses.dataclass(frozen=True)
class Picture:
    name: str  # for messages
    colour: Grey | Rgb
    alpha: Grey | None = None
    colour_profile: bytes | None = None
    is_keyed: bool = False  # one of its colours stands for transparency, in place of a channel
    is_lossy: bool = False
    frames: int = 1  # in the file. This is the first
    dpi: tuple[float, float] | None = None  # across and down


def decode(source: ImageSource, name: str = "The image") -> Picture:
    """`name` is for a source that is not a path."""
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
    with naming_errors(name):
        if isinstance(source, Image.Image):
            return _from_image(source, name)
        if isinstance(source, str | os.PathLike):
            if name.lower().endswith(".npy"):
                return _from_array(np.load(source, allow_pickle=False), name)
            with open(source, "rb", buffering=0) as file:  # noqa: PTH123, as a Path is slow to make
                return _from_bytes(file.read(), name)
        if isinstance(source, bytes | bytearray | memoryview):
            return _from_bytes(bytes(source), name)
        if hasattr(source, "read"):
            return _from_bytes(source.read(), name)
        return _from_array(_as_array(source), name)


def orientation_and_shape(path: Path) -> tuple[int, tuple[int, int]]:
    """A file's EXIF orientation, and its height and width once upright."""
    with naming_errors(str(path)), Image.open(path) as image:
        # The base class's method: PNG's own would decode the file to look behind the pixels.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow turns its size
        return orientation, image.size if turned else image.size[::-1]


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::rows, ::columns])


@contextlib.contextmanager
def naming_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Image.UnidentifiedImageError as error:
        is_heif = name.lower().endswith((".heic", ".heif", ".hif")) and "HEIF" not in Image.OPEN
        cause = "it needs `pip install pillow-heif`" if is_heif else "its format is unknown"
        raise UserError(f"{name} cannot be read as an image: {cause}") from error
    except Exception as error:  # each codec has its own errors, and one file must cost only itself
        raise UserError(f"{name} cannot be read as an image: {error}") from error


def _from_bytes(content: bytes, name: str) -> Picture:
    image = Image.open(io.BytesIO(content))
    is_colour = image.format in ("PNG", "TIFF") and image.mode.startswith("RGB")
    if is_colour and image.tile and ";16" in str(image.tile[0].args):
        return _from_deep_colour(content, image, name)
    try:
        image.load()
    except OSError:
        if image.format != "JPEG":
            raise
        # If only the end marker is missing, what stands in its place cannot change a pixel.
        whole, padded = (
            Image.open(io.BytesIO(content.removesuffix(b"\xff") + filler + _END_OF_JPEG))
            for filler in (b"", b"\x5a" * 64)
        )
        if whole.tobytes() != padded.tobytes():
            raise
        return _from_image(whole, name)
    return _from_image(image, name)


def _from_deep_colour(content: bytes, image: Image.Image, name: str) -> Picture:
    """Pillow keeps only the top byte of 16-bit colour, which leaves 12-bit data nearly black."""
    import cv2

    image.load()  # for its checks, and its metadata
    channels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert channels is not None, "OpenCV could not decode it"
    planes = [eight_bit(channels[..., 2::-1], name)]
    if image.mode == "RGBA":
        planes.append(eight_bit(channels[..., 3], name))
    shallow = Image.fromarray(np.dstack(planes))
    shallow.info = image.info
    return _from_image(shallow, name)


def _from_image(image: Image.Image, name: str) -> Picture:
    image.load()  # a TIFF turns itself here, and drops its orientation
    exif: Mapping[int, Any] = image.getexif() or {}
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    profile, alpha = image.info.get("icc_profile"), None
    is_grey = Image.getmodebase(image.mode) == "L" and image.mode[0] != "P"
    if image.mode[0] in "IF":
        values = np.asarray(image)
        is_deep = image.mode != "F" and values.min() >= 0 and values.max() < 2**16
        colour = eight_bit(values.astype(np.uint16) if is_deep else values, name)
    elif (
        image.mode == "P" and not any(image.getpalette() or ()) and "transparency" not in image.info
    ):
        colour = np.asarray(image)  # with no colours, the indices are all that it holds
    else:
        flat = _printed(image, profile) if image.mode == "CMYK" else image
        if flat.has_transparency_data:
            flat = flat.convert("LA" if is_grey else "RGBA")
            alpha = upright(np.asarray(flat.getchannel("A")), orientation)
        mode = "L" if is_grey else "RGB"
        colour = np.asarray(flat if flat.mode == mode else flat.convert(mode))
    # A camera's JPEG counts its previews and gain maps as frames.
    is_camera_jpeg = image.format == "MPO" and not name.lower().endswith(".mpo")
    return Picture(
        name,
        upright(colour, orientation),
        alpha,
        colour_profile=profile if profile and profile[16:20] == b"RGB " else None,
        is_keyed="transparency" in image.info,
        is_lossy=image.format in ("JPEG", "MPO"),
        frames=1 if is_camera_jpeg or image.format == "PSD" else getattr(image, "n_frames", 1),
        dpi=_dpi(image.info.get("dpi"), exif, is_turned=orientation in (5, 6, 7, 8)),
    )


def _dpi(own: Any, exif: Mapping[int, Any], is_turned: bool) -> tuple[float, float] | None:
    """From the format's own field, or else from EXIF."""
    if not own and not exif:
        return None
    tags = ExifTags.Base
    per_inch = {2: 1, 3: 2.54}.get(exif.get(tags.ResolutionUnit, 2), 0)
    with contextlib.suppress(KeyError, TypeError, ValueError):  # it is absent, or not a number
        across, down = own or (per_inch * exif[t] for t in (tags.XResolution, tags.YResolution))
        if 1 < across < 2**16 and 1 < down < 2**16:
            return (float(down), float(across)) if is_turned else (float(across), float(down))
    return None


def _printed(inks: Image.Image, profile: bytes | None) -> Image.Image:
    """Inks take their colour from a CMYK profile. Any other kind is left over from an RGB file."""
    if not profile or profile[16:20] != b"CMYK":
        return inks
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.profileToProfile(inks, io.BytesIO(profile), srgb, outputMode="RGB") or inks


def _as_array(source: Any) -> np.ndarray:
    if not hasattr(source, "detach"):
        return np.asarray(source)
    tensor = source.detach().cpu()  # PyTorch's, which has its channels first
    array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    channels_first = array.ndim == 3 and len(array) in (3, 4) and array.shape[2] > 4
    return array.transpose(1, 2, 0) if channels_first else array


def _from_array(array: np.ndarray, name: str) -> Picture:
    if array.dtype.kind in "OSUc":
        raise UserError(f"{name} must be a path, a file's bytes, a PIL image or an array.")
    while array.ndim > 2 and len(array) == 1 and (array.ndim > 3 or array.shape[2] > 4):
        array = array[0]  # a batch of one, or one channel first
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise UserError(
            f"{name} must be [height, width], or that by 3 or 4, not {list(array.shape)}."
        )
    pixels = eight_bit(array, name)
    if pixels.shape[2:] == (4,):
        return Picture(name, np.ascontiguousarray(pixels[..., :3]), pixels[..., 3].copy())
    return Picture(name, np.ascontiguousarray(pixels))
