"""Reading videos, through PyAV."""

import contextlib
import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from jaxsod import images
from jaxsod.errors import UserError
from jaxsod.images import Photo
from jaxsod.inference.video.frames import Clip, Moment

# No playlists, which would make FFmpeg open whatever files or addresses they name.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,ogg,asf,flv"


def open_video(path: Path) -> av.container.InputContainer:
    return av.open(str(path.absolute()), options={"format_whitelist": _CONTAINERS})


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with open_video(path) as container:
            yield container
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be read as a video: {error.strerror}") from error


def read(path: Path) -> Clip:
    with _reading(path) as container:
        if not (stream := container.streams.best("video")):
            raise UserError(f"{path} has no pictures.")
        assert isinstance(stream, av.VideoStream)
        count = sum(1 for packet in container.demux(stream) if packet.size)
        if count < stream.frames - 1 and "mov" in container.format.name:
            raise UserError(f"{path} is cut short: it has {count} of {stream.frames} frames.")
        rate = _exact(stream.guessed_rate or stream.average_rate or 25)
        tags = stream.codec_context.color_primaries, stream.codec_context.color_trc
        tick, aspect = _exact(stream.time_base), _exact(stream.sample_aspect_ratio or 1)
        sound = path if container.streams.audio else None

    frames = _timed(path, rate)
    if not (first := next(frames, None)):
        raise UserError(f"{path} has no frames.")
    if _display_matrix(first[1])[0, 0] == 0:
        aspect = 1 / aspect
    size = first[1].width, first[1].height
    photos = ((moment, _upright(f, *size)) for moment, f in itertools.chain([first], frames))
    return Clip(photos, count, rate, tick, 0, sound, aspect, tags)


def _exact(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def _timed(path: Path, rate: Fraction) -> Iterator[tuple[Moment, av.VideoFrame]]:
    """A frame lasts until the next begins."""
    with _reading(path) as container:
        stream = container.streams.best("video")
        assert isinstance(stream, av.VideoStream)
        tick = _exact(stream.time_base)
        held: tuple[Fraction, av.VideoFrame] | None = None
        length = 1 / rate
        for frame in _decoded(container, stream):
            start = (frame.pts or 0) * tick
            if held:
                length = start - held[0] if start > held[0] else length
                start = held[0] + length
                yield Moment(held[0], length), held[1]
            held = start, frame
        if held:
            yield Moment(held[0], held[1].duration * tick or length), held[1]


def _decoded(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame]:
    has_alpha = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode")
    if has_alpha != "1":
        yield from container.decode(stream)
        return
    # FFmpeg's own decoders of WebM drop its transparency.
    decoder = av.CodecContext.create(
        "libvpx-vp9" if stream.codec_context.name == "vp9" else "libvpx", "r"
    )
    for packet in container.demux(stream):
        yield from decoder.decode(packet)  # type: ignore[misc]


def _upright(frame: av.VideoFrame, width: int, height: int) -> Photo:
    layout = "rgba" if any(part.is_alpha for part in frame.format.components) else "rgb24"
    pixels = frame.to_ndarray(format=layout, width=width, height=height)
    matrix = _display_matrix(frame)
    if matrix[0, 0] == 0:
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    return images.read_photo(pixels[:: matrix[1, 1], :: matrix[0, 0]])


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """A stored pixel's (x, y), times this, is where a player shows it. Entries are -1, 0 or 1."""
    if not (side_data := frame.side_data.get("DISPLAYMATRIX")):
        return np.eye(2, dtype=int)
    matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2]
    is_turned = abs(matrix[0, 1]) > abs(matrix[0, 0])
    return np.where(matrix < 0, -1, 1) * np.eye(2, dtype=int)[:: -1 if is_turned else 1]
