"""Photos as people save them."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from jaxsod import UserError
from jaxsod.data.scenes import scene
from jaxsod.images import orientation_and_shape, read_photo

PHOTO = scene(1)[0]
GREY = PHOTO[..., 1]

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def error_of(path, expected):
    return abs(read_photo(path).pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tiff", "heic"])
def test_orientations(tmp_path, orientation, extension):
    path, exif = tmp_path / f"a.{extension}", Image.Exif()
    exif[0x0112] = orientation
    options = {} if extension == "tiff" else {"quality": 95}
    Image.fromarray(STORED[orientation](PHOTO)).save(path, exif=exif.tobytes(), **options)
    assert error_of(path, PHOTO) < 4
    assert orientation_and_shape(path)[1] == PHOTO.shape[:2]


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a.bmp", "RGB", {}, 0),
        ("a.tif", "RGB", {}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("a.png", "RGBA", {}, 0),
        ("a.tif", "CMYK", {}, 0),
        ("a.jpg", "CMYK", {"quality": 95}, 4),
        ("a.JPG", "RGB", {"progressive": True, "quality": 95}, 4),
        ("really a png.jpg", "RGB", {"format": "PNG"}, 0),
        ("café (1) [v1.2].png", "RGB", {}, 0),
    ],
)
def test_formats(tmp_path, name, mode, options, tolerance):
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / name, **options)
    assert error_of(tmp_path / name, PHOTO) <= tolerance
    assert read_photo(tmp_path / name).alpha is None


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("a.png", GREY),
        ("a.png", GREY * np.uint16(257)),
        ("a.tif", GREY * np.uint16(257)),
        ("a.tif", GREY / np.float32(255)),
    ],
)
def test_grey_at_any_depth(tmp_path, name, array):
    Image.fromarray(array).save(tmp_path / name)
    assert error_of(tmp_path / name, GREY[..., None]) == 0


def test_palette(tmp_path):
    indexed = Image.fromarray(PHOTO).quantize(64)
    indexed.save(tmp_path / "a.png")
    assert error_of(tmp_path / "a.png", np.asarray(indexed.convert("RGB"))) == 0


@pytest.mark.parametrize(
    "source",
    [PHOTO, PHOTO / 255, PHOTO.astype(int), PHOTO * np.uint16(257), Image.fromarray(PHOTO)],
)
def test_images_in_memory(source):
    assert error_of(source, PHOTO) == 0


@pytest.mark.parametrize("array", [PHOTO.transpose(2, 0, 1), PHOTO - 128.0, np.zeros((0, 5))])
def test_an_unclear_array_is_refused(array):
    with pytest.raises(UserError, match="must"):
        read_photo(array)


def test_hidden_colours_are_not_seen():
    alpha = np.where(scene(1)[1], 255, 0).astype(np.uint8)
    blanked = PHOTO * (alpha[..., None] > 0)
    seen = [read_photo(np.dstack([pixels, alpha])).visible() for pixels in (PHOTO, blanked)]
    np.testing.assert_array_equal(*seen)


def test_the_colour_profile_is_read(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", icc_profile=profile)
    assert read_photo(tmp_path / "a.jpg").colour_profile == profile


@pytest.mark.parametrize("kept", [0, 20, 1000])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "HEIF"])
def test_a_truncated_file_is_named(tmp_path, format, kept):
    Image.fromarray(PHOTO).save(buffer := io.BytesIO(), format, quality=95)
    (tmp_path / "cut.jpg").write_bytes(buffer.getvalue()[:kept])
    with pytest.raises(UserError, match=r"cut\.jpg cannot be read"):
        read_photo(tmp_path / "cut.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(("side", "message"), [(14_000, "exceeds limit"), (13_000, "truncated")])
def test_the_size_limit_is_checked_before_decoding(tmp_path, side, message):
    """The file has a header and no pixels, so only a read that got past the limit can notice."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(UserError, match=message):
        read_photo(tmp_path / "a.png")
