"""Writing MP4 and WebM, through PyAV."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from jaxsod.errors import UserError
from jaxsod.inference.video.decoding import open_video
from jaxsod.inference.video.frames import Clip, Results

_PICTURES = {
    "mp4": ("libx264", {"crf": "17", "preset": "veryfast", "bf": "0"}),
    "webm": ("libvpx-vp9", {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "8"}),
}
# The codecs that players take in each container, and the encoder for any other sound.
_SOUNDS = {
    "mp4": (("aac", "mp3", "ac3", "eac3", "alac"), "aac"),
    "webm": (("opus", "vorbis"), "libopus"),
}
_BT709 = 1  # FFmpeg's number for its matrix and its primaries
_SRGB = 13  # and for the transfer curve of images


def write(results: Results, clip: Clip, path: Path, format: str) -> None:
    first = next(results)
    options = {"movflags": "+faststart"} if format == "mp4" else {}
    try:
        with contextlib.ExitStack() as stack:
            out = stack.enter_context(av.open(str(path.absolute()), "w", format, options))
            stream = _video_stream(out, first[1], clip, format)
            source = stack.enter_context(open_video(clip.sound)) if clip.sound else None
            sound = _sound(source, out, format) if source else iter(())
            waiting = next(sound, None)
            lengths: dict[int | None, int] = {}

            def mux(frame: av.VideoFrame | None) -> None:
                for packet in stream.encode(frame):
                    packet.duration = lengths.pop(packet.pts, 0)  # or the last frame is too short
                    out.mux(packet)

            for moment, picture in itertools.chain([first], results):
                while waiting and (waiting.pts or 0) * waiting.time_base <= moment.start:
                    out.mux(waiting)
                    waiting = next(sound, None)
                frame = _frame(picture, stream)
                frame.pts, frame.time_base = round(moment.start / clip.tick), clip.tick
                lengths[frame.pts] = round(moment.length / clip.tick)
                mux(frame)
            mux(None)
            for packet in filter(None, itertools.chain([waiting], sound)):
                out.mux(packet)
    except av.FFmpegError as error:
        raise UserError(f"The {format} file could not be written: {error.strerror}") from error


def _video_stream(out: Any, picture: Image.Image, clip: Clip, format: str) -> av.VideoStream:
    codec, options = _PICTURES[format]
    stream = out.add_stream(codec, clip.rate.limit_denominator(1001), options, time_base=clip.tick)
    context = stream.codec_context
    context.width, context.height = picture.size
    # H.264 can halve the colours' resolution only if both sides are even.
    is_odd = format == "mp4" and (picture.width % 2 or picture.height % 2)
    context.pix_fmt = "yuva420p" if picture.mode == "RGBA" else "yuv444p" if is_odd else "yuv420p"
    context.time_base, context.colorspace, context.color_range = clip.tick, _BT709, ColorRange.MPEG
    tags = clip.colour_tags if picture.mode != "L" else None
    context.color_primaries, context.color_trc = tags or (_BT709, _SRGB)
    context.sample_aspect_ratio = clip.pixel_aspect
    return stream


def _frame(picture: Image.Image, stream: av.VideoStream) -> av.VideoFrame:
    layout = "rgba" if picture.mode == "RGBA" else "rgb24"
    pixels = np.asarray(picture.convert("RGB") if picture.mode == "L" else picture)
    return av.VideoFrame.from_ndarray(pixels, layout).reformat(
        format=stream.codec_context.pix_fmt,
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
    )


def _sound(source: Any, out: Any, format: str) -> Iterator[Any]:
    """Adds a stream for each track now, and gives their packets as they are asked for."""
    kept, encoder = _SOUNDS[format]
    tracks = [track for track in source.streams.audio if track.codec_context]
    copies = {t: out.add_stream_from_template(t) for t in tracks if _codec_of(t) in kept}
    encoded = {
        t: out.add_stream(
            encoder, 48_000, layout="mono" if t.codec_context.channels == 1 else "stereo"
        )
        for t in tracks
        if t not in copies
    }

    def packets() -> Iterator[Any]:
        for packet in source.demux(tracks) if tracks else ():
            if packet.stream in encoded:
                for samples in packet.decode():
                    yield from encoded[packet.stream].encode(samples)
            elif packet.size:
                packet.stream = copies[packet.stream]
                yield packet
        for stream in encoded.values():
            yield from stream.encode(None)

    return packets()


def _codec_of(track: Any) -> str:
    return track.codec_context.codec.canonical_name
