"""Photos as people save them."""

import io
import struct
import subprocess
import sys
import zlib

import cv2
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from PIL import Image, ImageCms, PngImagePlugin

from jaxsod import UserError
from jaxsod.data.scenes import scene
from jaxsod.images import encode, read_photo
from jaxsod.images.decoding import orientation_and_shape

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
    [
        PHOTO,
        PHOTO / 255,
        PHOTO.astype(np.float32),
        PHOTO.astype(int),
        PHOTO * np.uint16(257),
        PHOTO[None],
        Image.fromarray(PHOTO),
        jnp.asarray(PHOTO),
        torch.tensor(PHOTO),
        torch.tensor(PHOTO / 255, requires_grad=True).permute(2, 0, 1),
        bytearray(encode(PHOTO)),
        memoryview(encode(PHOTO)),
        io.BytesIO(encode(PHOTO)),
    ],
    ids=lambda source: type(source).__name__,
)
def test_images_in_memory(source):
    assert error_of(source, PHOTO) == 0


@pytest.mark.parametrize(
    "source",
    [PHOTO.transpose(2, 0, 1), PHOTO - 128.0, PHOTO * np.nan, np.zeros((0, 5)), None, 3, {}, ["a"]],
)
def test_what_is_no_clear_image_is_refused(source):
    with pytest.raises(UserError, match="must"):
        read_photo(source)


def test_a_float_photo_may_overshoot(tmp_path):
    values = GREY / np.float32(255)
    values[0, :2] = 1.02, -0.03
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert error_of(tmp_path / "a.tif", GREY[..., None]) < 0.05


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("extension", ["tif", "png"])
@pytest.mark.parametrize("pixels", [GREY[..., None], PHOTO], ids=["grey", "colour"])
def test_fewer_bits_in_a_16_bit_file(tmp_path, bits, extension, pixels):
    path = tmp_path / f"a.{extension}"
    cv2.imwrite(path, np.rint(pixels[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16))
    assert error_of(path, pixels) == 0


def test_a_dark_16_bit_photo_stays_dark():
    assert error_of(PHOTO // 20 * np.uint16(257), PHOTO // 20) == 0


def test_an_rgb_profile_left_in_a_cmyk_file_is_ignored(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(PHOTO).convert("CMYK").save(tmp_path / "a.jpg", icc_profile=profile, quality=95)
    assert error_of(tmp_path / "a.jpg", PHOTO) < 4


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("cut", [1, 2])
def test_a_jpeg_needs_its_pixels_but_not_its_end_marker(progressive, cut):
    whole = encode(PHOTO, "JPEG", progressive=progressive)
    assert error_of(whole[:-cut], read_photo(whole).pixels) == 0
    with pytest.raises(UserError, match="truncated"):
        read_photo(whole[:-40])


@pytest.mark.parametrize("compressed", [False, True])
def test_a_png_with_megabytes_of_xmp(compressed):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "<history/>" * 300_000, zip=compressed)
    assert error_of(encode(PHOTO, pnginfo=text), PHOTO) == 0


def test_it_works_without_pillow_heif(tmp_path):
    for name in ("a.heic", "a.png"):
        Image.fromarray(PHOTO).save(tmp_path / name)
    program = (
        "import sys; sys.modules['pillow_heif'] = None; from jaxsod.images import read_photo;"
        "print(read_photo('a.png').pixels.shape); read_photo('a.heic')"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert str(PHOTO.shape) in done.stdout.decode()
    assert (
        "a.heic cannot be read as an image: it needs `pip install pillow-heif`"
        in done.stderr.decode()
    )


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
