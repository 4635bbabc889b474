"""Masks as people save them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from jaxsod import UserError
from jaxsod.data.scenes import scene
from jaxsod.data.sets import Source
from jaxsod.images.masks import MaskReader

PHOTO, MASK = scene(1)
OBJECTS = [MASK, np.flipud(MASK), np.fliplr(MASK)]
SET = [*OBJECTS, np.zeros_like(MASK), np.full_like(MASK, 255)]


def read_set(folder, masks, extension="png", salient=None, **options):
    paths = [folder / f"{i}.{extension}" for i in range(len(masks))]
    for path, mask in zip(paths, masks, strict=True):
        (Image.fromarray(mask) if isinstance(mask, np.ndarray) else mask).save(path, **options)
    reader = MaskReader(paths, salient)
    return [reader.read(i) for i in range(len(paths))]


def indexed(mask, palette):
    image = Image.fromarray(mask // 255)
    image.putpalette(palette)
    return image


def coloured(mask, front, back):
    return np.where(mask[..., None], np.uint8(front), np.uint8(back))


def with_a_transparent_row(mask):
    alpha = np.full_like(mask, 255)
    alpha[len(mask) // 2] = 0
    return np.dstack([mask, mask, mask, alpha])


def with_a_transparent_margin(mask):
    alpha = np.pad(np.full_like(mask, 255)[6:-6, 6:-6], 6)
    return np.dstack([mask, mask, mask, alpha])


def outlined(mask, level):
    line = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > mask
    return np.where(line, 255, mask // 255 * level).astype(np.uint8)


FORMS = {
    "0/255": lambda m: m,
    "0/1": lambda m: m // 255,
    "0/100": lambda m: m // 255 * 100,
    "0/128": lambda m: m // 255 * 128,
    "1-bit": lambda m: m > 0,
    "16-bit": lambda m: m * np.uint16(257),
    "16-bit 0/255": lambda m: m.astype(np.uint16),
    "16-bit 0/1": lambda m: (m // 255).astype(np.uint16),
    "dark red palette": lambda m: indexed(m, [0, 0, 0, 128, 0, 0]),
    "reordered palette": lambda m: indexed(255 - m, [255, 255, 255, 0, 0, 0]),
    "blue and yellow palette": lambda m: indexed(m, [0, 0, 200, 250, 250, 0]),
    "blank palette": lambda m: indexed(m, [0] * 6),
    "yellow first in the palette": lambda m: indexed(255 - m, [250, 250, 0, 0, 0, 200]),
    "colour map": lambda m: coloured(m, [253, 231, 36], [68, 1, 84]),
    "red on white": lambda m: coloured(m, [255, 0, 0], [255, 255, 255]),
    "a transparent row": with_a_transparent_row,
    "white on transparent": lambda m: np.dstack([m | 255, m]),
    "grey cut-out": lambda m: np.dstack([PHOTO[..., 0] & m, m]),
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


@pytest.mark.parametrize("form", ["0/255", "0/100", "0/128", "RGB", "red on black"])
def test_jpeg(tmp_path, form):
    masks = read_set(tmp_path, [FORMS[form](m) for m in SET], "jpg", quality=85)
    assert ((np.array(masks) > 128) != (np.array(SET) > 128)).mean() < 0.002


def test_two_colours_as_gif(tmp_path):
    masks = [coloured(mask, [0, 0, 200], [250, 250, 0]) for mask in SET]
    np.testing.assert_array_equal(read_set(tmp_path, masks, "gif"), SET)


def test_transparency_that_hides_only_background(tmp_path):
    soft = [cv2.GaussianBlur(mask, (0, 0), 1) for mask in OBJECTS]
    np.testing.assert_array_equal(read_set(tmp_path, soft, transparency=0), soft)
    framed = [with_a_transparent_margin(mask) for mask in soft]
    np.testing.assert_array_equal(read_set(tmp_path, framed), soft)


def test_graded_and_noisy_masks_keep_their_levels(tmp_path):
    votes = np.maximum(MASK, np.flipud(MASK) // 255 * 85)
    for graded in (
        [MASK // 255 * 106, np.maximum(MASK, 7), votes, MASK],
        [120 + PHOTO[..., channel] % 16 for channel in range(3)],
        [MASK // 255 * level for level in (255, 191, 106, 64)],
    ):
        np.testing.assert_array_equal(read_set(tmp_path, graded), graded)


UNCLEAR = {
    "0/1 in an ignored line": (lambda m: outlined(m, 1), "1-254"),
    "0/15 in an ignored line": (lambda m: outlined(m, 15), "1-254"),
    "0/128 in an ignored line": (lambda m: outlined(m, 128), "1-254"),
    "black on white": (np.invert, "black"),
    "black on white, as 0/1": (lambda m: ~m // 255, "black"),
    "black on white, in 1 bit": (lambda m: m == 0, "black"),
    "two pale greys": (lambda m: m | 200, "255"),
    "1 on 2": (lambda m: 2 - m // 255, "1"),
}


@pytest.mark.parametrize("form", UNCLEAR)
def test_an_unclear_set_is_refused_until_its_meaning_is_stated(tmp_path, form):
    change, salient = UNCLEAR[form]
    masks = [change(mask) for mask in OBJECTS]
    with pytest.raises(UserError, match=f"ambiguous.*--salient={salient}"):
        read_set(tmp_path, masks)
    np.testing.assert_array_equal(read_set(tmp_path, masks, salient=salient), OBJECTS)


@pytest.mark.parametrize(("dim", "white"), [(7, 1), (1, 7), (1, 600), (600, 1)])
def test_a_set_with_objects_at_128_and_at_255_is_refused(dim, white):
    masks = [MASK] * white + [MASK // 255 * 128] * dim
    reader = MaskReader(masks)
    with pytest.raises(UserError, match="--salient=64-255"):
        [reader.read(i) for i in range(len(masks))]
    np.testing.assert_array_equal(MaskReader(masks, "64-255").read(len(masks) - 1), MASK)


@pytest.mark.parametrize("line", [np.uint8(220), np.uint16(65535)])
def test_an_ignored_line_may_have_another_level(line):
    masks = [np.where(outlined(m, 1) == 255, line, m // 255) for m in OBJECTS]
    with pytest.raises(UserError, match="ignore"):
        MaskReader(masks).read(0)
    np.testing.assert_array_equal(MaskReader(masks, "1").read(0), MASK)


def test_a_class_can_be_named_by_its_colour(tmp_path):
    masks = [coloured(m, [0, 128, 0], [0, 0, 0]) for m in OBJECTS]
    for mask in masks:
        mask[:4] = 128, 0, 0
    expected = [np.pad(mask[4:], ((4, 0), (0, 0))) for mask in OBJECTS]
    np.testing.assert_array_equal(read_set(tmp_path, masks, salient="#008000"), expected)


def test_a_statement_that_is_wrong_is_refused(tmp_path):
    with pytest.raises(UserError, match="have white objects"):
        read_set(tmp_path, OBJECTS, salient="black")
    with pytest.raises(UserError, match="must be white, black"):
        read_set(tmp_path, OBJECTS, salient="inverted")


def test_a_0_1_mask_cannot_survive_jpeg(tmp_path):
    with pytest.raises(UserError, match="saved as JPEG"):
        read_set(tmp_path, [mask // 255 for mask in OBJECTS], "jpg")


def test_a_float_mask_with_nan_is_refused(tmp_path):
    with pytest.raises(UserError, match="NaN"):
        read_set(tmp_path, [np.where(MASK, np.float32(1), np.nan)], "tif")


def test_a_set_may_mix_scales(tmp_path):
    np.testing.assert_array_equal(read_set(tmp_path, [MASK // 255, MASK]), [MASK, MASK])


@pytest.mark.parametrize(
    "mask",
    [
        PHOTO[..., 0] % 5,
        Image.fromarray(
            np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0]])[PHOTO[..., 0] % 3]
        ).quantize(),
        PHOTO,
    ],
    ids=["classes", "coloured classes", "photo"],
)
def test_an_ambiguous_mask_says_so(tmp_path, mask):
    with pytest.raises(UserError, match=r"ambiguous.*label map"):
        read_set(tmp_path, [mask])


@pytest.mark.parametrize("drawn_on", ["upright photo", "stored pixels", "stored pixels with EXIF"])
def test_a_mask_stays_aligned_with_a_turned_photo(tmp_path, drawn_on):
    photos, masks = {}, {}
    for orientation, turns in ((3, 2), (6, 1), (8, -1)):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo, mask = tmp_path / f"{orientation}.jpg", tmp_path / f"{orientation}.png"
        Image.fromarray(np.rot90(PHOTO, turns)).save(photo, exif=exif)
        pixels = MASK if drawn_on == "upright photo" else np.rot90(MASK, turns)
        Image.fromarray(pixels).save(mask, exif=exif if "EXIF" in drawn_on else None)
        photos[photo.stem], masks[photo.stem] = photo, mask
    source = Source(photos, masks)
    np.testing.assert_array_equal([source.read_mask(name) for name in masks], [MASK] * 3)
