"""Files, pipes and the options that the command shares with the Python API."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jaxsod as api
from jaxsod import images
from jaxsod.data.scenes import scene

MODEL = Path(__file__).parents[1] / "fixtures/format-2/export-sdcnet"
PHOTO = scene(10_003)[0]


@pytest.fixture
def predict(jaxsod):
    Image.fromarray(PHOTO).save("a.png", dpi=(300, 150))
    return lambda *arguments, **options: jaxsod("predict", *arguments, "--model", MODEL, **options)


@pytest.fixture(scope="module")
def detector():
    return api.load(MODEL)


def read(source):
    with Image.open(source) as image:
        return np.asarray(image)


@pytest.mark.parametrize(
    ("name", "format"), [("r.png", "PNG"), ("r.WEBP", "WEBP"), ("r.jpeg", "JPEG")]
)
def test_a_named_file_has_its_format_and_the_photos_dpi(predict, detector, name, format):
    predict("a.png", "--out", f"new/{name}", "--background", "navy")
    with Image.open(f"new/{name}") as image:
        assert image.format == format
    assert images.read_photo(f"new/{name}").dpi == pytest.approx((300, 150), abs=0.1)
    gap = abs(read(f"new/{name}") - detector.cutout(PHOTO, background="navy").astype(int))
    assert gap.mean() <= (3 if format == "JPEG" else 0)
    assert Path("new", name).read_bytes() == detector.predict(
        "a.png", background="navy", format=format
    )


def test_a_turned_photo_has_its_dpi_turned(detector):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = images.encode(PHOTO, "JPEG", exif=exif, dpi=(300, 150))
    assert detector.predict(turned).info["dpi"] == (150, 300)


def test_a_pipe_carries_the_result_and_nothing_else(predict, detector):
    command = [sys.executable, "-m", "jaxsod", "predict", "-", "--out", "-", "--model", MODEL]
    command += ["--output", "cutout", "--format", "webp"]
    done = subprocess.run(command, input=images.encode(PHOTO), capture_output=True, check=True)
    assert done.stdout == detector.predict(PHOTO, output="cutout", format="webp")
    np.testing.assert_array_equal(read(io.BytesIO(done.stdout)), detector.cutout(PHOTO))
    empty = subprocess.run(command, input=b"", capture_output=True)
    assert (empty.returncode, empty.stdout, empty.stderr) == (
        1,
        b"",
        b"error: Standard input is empty.\n",
    )


def test_skip_existing_finishes_a_folder(predict):
    for name in "abc":
        images.write_png(Path(f"photos/{name}.png"), PHOTO)
    images.write_png(Path("out/b.png"), PHOTO)
    assert "--skip-existing" in predict("photos", "--out", "out", status=1)
    assert "Wrote 2 of 2" in predict("photos", "--out", "out", "--skip-existing")
    assert [read(f"out/{name}.png").ndim for name in "abc"] == [2, 3, 2]
    assert "Loaded" not in predict("photos", "--out", "out", "--skip-existing")


@pytest.mark.parametrize(
    ("margin", "pixels"), [((), 0), (("7",), 7), (("10%",), None), (("999",), 999)]
)
def test_a_threshold_and_a_crop(predict, detector, margin, pixels):
    predict("a.png", "--out", "r.png", "--output=cutout", "--threshold=0.6", "--crop", *margin)
    hard = detector(PHOTO) > 0.6
    rows, columns = np.nonzero(hard)
    assert 0 < hard.mean() < 0.6
    pixels = round(0.1 * (max(np.ptp(rows), np.ptp(columns)) + 1)) if pixels is None else pixels
    window = tuple(slice(max(a.min() - pixels, 0), a.max() + 1 + pixels) for a in (rows, columns))
    result = read("r.png")
    np.testing.assert_array_equal(result[..., 3], 255 * hard[window])
    np.testing.assert_array_equal(detector(PHOTO, threshold=0.6, crop=pixels), hard[window])


def test_a_background_image_covers_the_frame_unstretched(predict, detector):
    wide = np.zeros((100, 900, 3), np.uint8)
    wide[:, 300:600] = (0, 0, 200)
    images.write_png(Path("wide.png"), wide)
    predict("a.png", "--out", "r.png", "--background", "wide.png")
    np.testing.assert_array_equal(read("r.png"), detector.cutout(PHOTO, background=(0, 0, 200)))
    assert "replace" in predict(
        "a.png", "--out=wide.png", "--background=wide.png", "--overwrite", status=1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out r.jpg --output cutout", "no transparency"),
        ("--out r.gif", "one of png, webp, jpg"),
        ("--out r.png --format webp", "named as png"),
        ("--out r.webm", "one photo, not a video"),
        ("--out r --threshold 128", "between 0 and 1"),
        ("--out r --crop=-3", "like 20 or 5%"),
        ("--out r --background whiet", "neither a colour nor a file"),
        ("--out r --background white --output mask", "goes with the output cutout"),
        ("--out r --overwrite --skip-existing", "not both"),
        ("--out a.png --overwrite", "would replace"),
        ("--out a.png/masks", "not a folder that you can write to"),
        (f"{MODEL.parents[1]}/photo.png --out r.png", "one file, for 2 inputs"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(predict, arguments, message):
    assert message in predict("a.png", *arguments.split(), status=1)
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_lists_and_iterators(detector):
    photos = [scene(seed)[0] for seed in range(5)]
    expected = [detector(photo) for photo in photos]
    np.testing.assert_equal(detector(photos), expected)
    assert detector([]) == []
    np.testing.assert_equal(detector(io.BytesIO(images.encode(photos[0]))), expected[0])

    def camera():
        buffer = np.zeros((64, 64, 3), np.uint8)
        for count in range(1000):
            drawn.append(count)
            buffer[:] = images.resize(photos[count % 5], 64, 64)
            yield buffer

    drawn = []
    cutouts = detector.cutout(camera())
    for photo in photos:
        np.testing.assert_equal(next(cutouts), detector.cutout(images.resize(photo, 64, 64)))
    assert len(drawn) < 20


def test_python_writes_what_the_command_does(predict):
    predict("a.png", "--out", "command", "--output", "overlay", "--format", "jpg")
    (written,) = api.predict("a.png", "python", model=MODEL, output="overlay", format="jpg")
    assert written == Path("python/a.jpg")
    assert written.read_bytes() == Path("command/a.jpg").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("predict a.png --out r.mp4", "video"),
        ("serve", "serve"),
        ("export --model aanet_dino --out m.onnx", "onnx"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(jaxsod, predict, monkeypatch, arguments, extra):
    for module in ("av", "fastapi", "onnx"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in jaxsod(*arguments.split(), status=1)
