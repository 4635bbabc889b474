import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from jaxsod import images, load
from jaxsod.data.scenes import scene

PHOTO = scene(3)[0]


@pytest.fixture
def predict(jaxsod, trained_run):
    return lambda *arguments, **options: jaxsod(
        "predict", *arguments, "--model", trained_run, **options
    )


def save(path, pixels=PHOTO, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*"))


def test_outputs_match_the_python_api(predict, trained_run):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[0x0112] = 6
    save("a.png", np.rot90(PHOTO), exif=exif, icc_profile=profile)
    for output in ("mask", "cutout", "overlay"):
        predict("a.png", "--out", output, "--output", output)
    predict("a.png", "--out", "navy", "--background", "navy")

    model = load(trained_run)
    mask, rgba = model(PHOTO), model.cutout(Image.fromarray(PHOTO))
    assert (mask.dtype, mask.shape) == (np.float32, PHOTO.shape[:2])
    assert 0 < mask.min() < mask.max() < 1
    np.testing.assert_array_equal(read("mask/a.png"), np.round(255 * mask))
    np.testing.assert_array_equal(read("cutout/a.png"), rgba)
    np.testing.assert_array_equal(rgba[..., 3], read("mask/a.png"))
    alpha = rgba[..., 3:] / 255
    np.testing.assert_allclose(
        read("navy/a.png"), alpha * rgba[..., :3] + (1 - alpha) * (0, 0, 128), atol=1
    )
    assert read("overlay/a.png").shape == PHOTO.shape
    with Image.open("cutout/a.png") as image:
        assert image.info["icc_profile"] == profile
        assert 0x0112 not in image.getexif()


def test_names_keep_their_folders_and_never_collide(predict):
    for name in ("a.jpg", "a.png", "b.v2.JPG", "sub/a.jpg", "._a.png", "out/earlier.png"):
        save(f"photos/{name}")
    predict("photos", "--out", "photos/out")
    assert files("photos/out") == ["a.jpg.png", "a.png.png", "b.v2.png", "earlier.png", "sub/a.png"]
    assert "same files" in predict("photos/a.jpg", "photos/sub/a.jpg", "--out", "x", status=1)


def test_nothing_is_overwritten_unasked_and_an_input_never(predict):
    save("photos/a.png"), save("photos/b.png"), save("out/b.png")
    assert "--overwrite" in predict("photos", "--out", "out", status=1)
    assert files("out") == ["b.png"]
    predict("photos", "--out", "out", "--overwrite")
    assert read("out/b.png").ndim == 2

    Path("link").symlink_to("photos")
    for source in ("photos", "photos/a.png"):
        predict(source, "--out", "link", "--overwrite", status=1)
    np.testing.assert_array_equal(read("photos/a.png"), PHOTO)


def test_a_corrupt_photo_is_named_and_the_rest_are_finished(predict):
    for name in "abc":
        save(f"photos/{name}.jpg")
    Path("photos/b.jpg").write_bytes(Path("photos/b.jpg").read_bytes()[:900])
    assert "b.jpg cannot be read" in predict("photos", "--out", "out", status=1)
    assert files("out") == ["a.png", "c.png"]


def test_whatever_pillow_opens_is_read_and_the_rest_is_reported(predict):
    for name in ("a.jp2", "b.tga", "c.mpo", "d.hif", "e.pcx"):
        save(f"photos/{name}")
    save("photos/f", format="JPEG")
    save("photos/g.gif", append_images=[Image.fromarray(~PHOTO), Image.fromarray(PHOTO // 2)])
    Path("photos/notes.txt").write_text("no photo")
    printed = predict("photos", "--out", "out")
    assert files("out") == [f"{name}.png" for name in "abcdefg"]
    assert "g.gif has 3 frames" in printed
    assert "notes.txt" in printed


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_no_damage_to_one_file_stops_the_batch(predict):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[0x0112], exif[0x010F] = 6, "camera"
    damaged = []
    for extension, attempt in itertools.product(("avif", "heic", "jpg", "png", "tif"), range(6)):
        save(path := Path(f"photos/{extension}{attempt}.{extension}"), exif=exif.tobytes())
        content = np.fromfile(path, np.uint8)
        span = 60 if attempt % 2 else len(content) - 30  # the metadata, or anywhere
        content[24 + rng.integers(span, size=8)] = rng.integers(256, size=8)
        content.tofile(path)
        damaged.append(path)
    save("photos/whole.png")
    printed = predict("photos", "--out", "out", status=1).partition("were skipped")[2]
    assert "whole.png" in files("out")
    assert all((f"{path.stem}.png" in files("out")) != (path.name in printed) for path in damaged)


def test_any_shape_works_and_compiles_nothing_new(predict, trained_run):
    save("first.png")
    predict("first.png", "--out", "first")
    compiled, shapes = (
        load(trained_run)._first._forward._cache_size(),
        [(1, 1), (30, 10_000), (700, 1), (90, 70)],
    )
    for i, shape in enumerate(shapes):
        save(f"photos/{i}.png", images.resize(PHOTO, *shape) * (i != 3))
    predict("photos", "--out", "out", "--output", "cutout")
    assert [read(f"out/{i}.png").shape for i in range(4)] == [(*shape, 4) for shape in shapes]
    assert load(trained_run)._first._forward._cache_size() == compiled


def test_a_transparent_pixel_stays_transparent(trained_run):
    alpha = np.broadcast_to(np.linspace(0, 255, PHOTO.shape[1]).astype(np.uint8), PHOTO.shape[:2])
    assert (load(trained_run).cutout(np.dstack([PHOTO, alpha]))[..., 3] <= alpha).all()


def test_a_full_disk_leaves_no_half_written_file(predict, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    save("first.png")
    predict("first.png", "--out", "first")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert "No space left" in predict("first.png", "--out", "out", status=1)
    assert not list(Path("out").iterdir())
