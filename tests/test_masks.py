"""Masks as people save them."""

import numpy as np
import pytest
from PIL import Image

from jaxsod import UserError
from jaxsod.data.scenes import scene
from jaxsod.masks import MaskReader

PHOTO, MASK = scene(1)
SET = [MASK, np.zeros_like(MASK), np.full_like(MASK, 255)]


def read_set(folder, masks, extension="png", **options):
    paths = [folder / f"{i}.{extension}" for i in range(len(masks))]
    for path, mask in zip(paths, masks, strict=True):
        (Image.fromarray(mask) if isinstance(mask, np.ndarray) else mask).save(path, **options)
    reader = MaskReader(paths, {})
    return [reader.read(path) for path in paths]


def indexed(mask, palette):
    image = Image.fromarray(mask // 255)
    image.putpalette(palette)
    return image


FORMS = {
    "0/255": lambda m: m,
    "0/1": lambda m: m // 255,
    "0/100": lambda m: m // 255 * 100,
    "1-bit": lambda m: m > 0,
    "16-bit": lambda m: m * np.uint16(257),
    "16-bit 0/255": lambda m: m.astype(np.uint16),
    "16-bit 0/1": lambda m: (m // 255).astype(np.uint16),
    "dark red palette": lambda m: indexed(m, [0, 0, 0, 128, 0, 0]),
    "reordered palette": lambda m: indexed(255 - m, [255, 255, 255, 0, 0, 0]),
    "blue and yellow palette": lambda m: indexed(m, [0, 0, 200, 250, 250, 0]),
    "blank palette": lambda m: indexed(m, [0] * 6),
    "RGB": lambda m: np.dstack([m] * 3),
    "RGB 0/1": lambda m: np.dstack([m // 255] * 3),
    "red on black": lambda m: np.dstack([m, 0 * m, 0 * m]),
    "opaque RGBA": lambda m: np.dstack([m, m, m, m | 255]),
    "cut-out": lambda m: np.dstack([PHOTO, m]),
    "black on transparent": lambda m: np.dstack([0 * m, m]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_means_the_same(tmp_path, form):
    np.testing.assert_array_equal(read_set(tmp_path, [FORMS[form](m) for m in SET]), SET)


@pytest.mark.parametrize("form", ["0/255", "RGB", "red on black"])
def test_jpeg(tmp_path, form):
    masks = read_set(tmp_path, [FORMS[form](m) for m in SET], "jpg", quality=85)
    assert ((np.array(masks) > 128) != (np.array(SET) > 128)).mean() < 0.002


def test_graded_and_noisy_masks_keep_their_levels(tmp_path):
    graded = [MASK // 255 * 106, np.maximum(MASK, 7), PHOTO[..., 0], MASK]
    np.testing.assert_array_equal(read_set(tmp_path, graded), graded)


def test_a_set_may_mix_scales(tmp_path):
    np.testing.assert_array_equal(read_set(tmp_path, [MASK // 255, MASK]), [MASK, MASK])


@pytest.mark.parametrize(
    "mask",
    [
        PHOTO[..., 0] % 5,
        Image.fromarray(
            np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0]])[PHOTO[..., 0] % 3]
        ).quantize(),
        np.where(MASK[..., None], np.uint8([253, 231, 36]), np.uint8([68, 1, 84])),
        PHOTO,
    ],
    ids=["classes", "coloured classes", "colour map", "photo"],
)
def test_an_ambiguous_mask_says_so(tmp_path, mask):
    with pytest.raises(UserError, match=r"ambiguous.*label map"):
        read_set(tmp_path, [mask])


@pytest.mark.parametrize("drawn_on", ["upright photo", "stored pixels", "stored pixels with EXIF"])
def test_a_mask_stays_aligned_with_a_turned_photo(tmp_path, drawn_on):
    photos = {}
    for orientation, turns in ((3, 2), (6, 1), (8, -1)):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo, mask = tmp_path / f"{orientation}.jpg", tmp_path / f"{orientation}.png"
        Image.fromarray(np.rot90(PHOTO, turns)).save(photo, exif=exif)
        pixels = MASK if drawn_on == "upright photo" else np.rot90(MASK, turns)
        Image.fromarray(pixels).save(mask, exif=exif if "EXIF" in drawn_on else None)
        photos[mask] = photo
    reader = MaskReader(list(photos), photos)
    np.testing.assert_array_equal([reader.read(mask) for mask in photos], [MASK] * 3)
