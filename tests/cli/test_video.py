import io
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from jaxsod import images, load
from jaxsod.data.scenes import scene

MODEL = Path(__file__).parents[1] / "fixtures/format-2/export-sdcnet"
PHOTO = images.resize(scene(10_003)[0], 64, 96)
TIMES = [0, 40, 80, 200, 240, 500]  # milliseconds, as uneven as a phone's
TONE = np.sin(np.arange(24_000) * 2 * np.pi * 440 / 48_000).astype(np.float32)[None] / 2


@pytest.fixture
def predict(jaxsod):
    return lambda *arguments, **options: jaxsod("predict", *arguments, "--model", MODEL, **options)


def film(path, photo=PHOTO, sound="aac", rotation=0, mirrored=False, matrix=1):
    with av.open(str(path), "w") as out:
        video = out.add_stream("libx264", 25, {"crf": "5"}, time_base=Fraction(1, 1000))
        context = video.codec_context
        context.height, context.width, context.pix_fmt = *photo.shape[:2], "yuv444p"
        context.time_base, context.colorspace = Fraction(1, 1000), matrix
        video.set_display_rotation(rotation, hflip=mirrored)
        audio = sound and out.add_stream(sound, 48_000, layout="mono")
        for time in TIMES:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(photo), "rgb24")
            frame = frame.reformat(format="yuv444p", dst_colorspace=matrix)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            out.mux(video.encode(frame))
        out.mux(video.encode())
        if audio:
            samples = av.AudioFrame.from_ndarray(TONE, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, 0
            out.mux(audio.encode(samples) + audio.encode())


def frames(source):
    """Times and RGBA pixels."""
    with av.open(source) as container:
        stream = container.streams.video[0]
        decoder = (
            av.CodecContext.create("libvpx-vp9", "r")
            if stream.codec_context.name == "vp9"
            else stream
        )
        decoded = [frame for packet in container.demux(stream) for frame in decoder.decode(packet)]
        times = [round(1000 * frame.pts * float(stream.time_base)) for frame in decoded]
        return times, np.array([frame.to_ndarray(format="rgba") for frame in decoded], int)


def pitch_and_length(path):
    with av.open(path) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return abs(np.fft.rfft(samples)).argmax() * 48_000 / len(samples), len(samples) / 48_000


@pytest.mark.parametrize(
    ("source", "sound", "options", "name"),
    [
        ("a.mp4", "aac", {}, "a.mp4"),
        ("a.mp4", "aac", {"output": "cutout"}, "a.webm"),
        ("a.MOV", "pcm_s16le", {"background": "#204080"}, "a.mp4"),
    ],
)
def test_a_video_keeps_its_timing_and_its_sound(predict, source, sound, options, name):
    film(source, sound=sound)
    predict(source, "--out", "out", *(f"--{key}={value}" for key, value in options.items()))
    times, pixels = frames(f"out/{name}")
    assert np.subtract(times, times[0]).tolist() == TIMES
    expected = np.array(load(MODEL).predict(PHOTO, **options).convert("RGBA"), int)
    assert expected.std() > 20
    assert abs(pixels - expected).mean() < 4
    assert pitch_and_length(f"out/{name}") == pytest.approx((440, 0.5), rel=0.1)


@pytest.mark.parametrize(
    ("turns", "mirrored"), [(1, False), (2, False), (3, False), (1, True), (0, True)]
)
def test_a_turned_video_comes_out_upright(predict, turns, mirrored):
    stored = np.rot90(PHOTO[:, ::-1] if mirrored else PHOTO, -turns)
    film("a.mp4", stored, sound=None, rotation=90 * turns, mirrored=mirrored)
    predict("a.mp4", "--out", "r.mp4", "--output", "overlay")
    expected = np.array(load(MODEL).predict(PHOTO, output="overlay"), int)
    assert abs(frames("r.mp4")[1][..., :3] - expected).mean() < 5


@pytest.mark.parametrize("matrix", [1, 5], ids=["BT.709", "BT.601"])
def test_odd_sides_and_strong_colours_are_kept(predict, matrix):
    film("a.mp4", np.full((33, 47, 3), (20, 220, 30), np.uint8), sound=None, matrix=matrix)
    predict("a.mp4", "--out", "r.mp4", "--output", "overlay", "--threshold", "0.999")
    pixels = frames("r.mp4")[1]
    assert pixels.shape[1:3] == (33, 47)
    assert abs(pixels[..., :3] - (20, 220, 30)).max() <= 4


def test_an_animation_keeps_each_frames_length(predict):
    pictures = [Image.fromarray(images.resize(scene(seed)[0], 64, 64)) for seed in range(3)]
    pictures[0].save("a.gif", append_images=pictures[1:], duration=[30, 500, 70], loop=2)
    assert "--format webp" in predict("a.gif", "--out", "r.png")
    predict("a.gif", "--out", "r.webp", "--output", "cutout")
    predict("a.gif", "--out", "r.mp4")
    with Image.open("r.webp") as image:
        read = [
            (np.array(f)[..., 3] / 255, f.info["duration"]) for f in ImageSequence.Iterator(image)
        ]
        assert image.info["loop"] == 2
    assert [length for _, length in read] == [30, 500, 70]
    for (alpha, _), picture in zip(read, pictures, strict=True):
        assert abs(alpha - load(MODEL)(picture)).mean() < 0.03
    assert frames("r.mp4")[0] == [0, 30, 530]
    with av.open("r.mp4") as container:
        assert container.duration == 600_000


def test_a_video_becomes_an_animation_and_goes_through_pipes(predict):
    film("a.mp4")
    assert "no sound" in predict("a.mp4", "--out", "r.webp", "--output", "cutout")
    assert images.read_photo("r.webp").alpha.min() < 30
    command = [sys.executable, "-m", "jaxsod", "predict", "-", "--out", "-", "--model", MODEL]
    piped = subprocess.run(
        command, input=Path("a.mp4").read_bytes(), capture_output=True, check=True
    )
    assert frames(io.BytesIO(piped.stdout))[0] == TIMES


def test_a_folders_videos_and_its_bad_ones(predict):
    Path("clips").mkdir()
    film("clips/good.mkv")
    Path("clips/cut.mp4").write_bytes(Path("clips/good.mkv").read_bytes()[:100])
    Path("clips/list.mp4").write_text("ffconcat version 1.0\nfile good.mkv\n")
    printed = predict("clips", "--out", "out", status=1)
    assert "cut.mp4 cannot be read" in printed
    assert "list.mp4 cannot be read" in printed
    assert [path.name for path in Path("out").iterdir()] == ["good.mp4"]

    images.write_png(Path("clips/photo.png"), PHOTO)
    assert "--format mp4" in predict("clips", "--out", "photos")
    assert [path.name for path in Path("photos").iterdir()] == ["photo.png"]
    assert "is a video" in predict("clips/good.mkv", "--out", "r.png", status=1)
    assert "one size" in predict("clips/good.mkv", "--out", "r.mp4", "--crop", status=1)
