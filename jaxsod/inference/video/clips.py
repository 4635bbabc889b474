"""From one video or animation to another."""

import logging
from collections.abc import Iterator

from PIL import Image

from jaxsod.errors import UserError
from jaxsod.files import replacing
from jaxsod.images import Photo
from jaxsod.inference.detector import Coarse, Detector, Mask
from jaxsod.inference.jobs import Job, is_video
from jaxsod.inference.options import VIDEO_FORMATS, Options
from jaxsod.inference.rendering import has_object, render
from jaxsod.inference.video import animations
from jaxsod.inference.video.frames import Clip, Moment
from jaxsod.inference.video.steadying import Steadier
from jaxsod.parallel import progress, thread_map

Masked = tuple[Moment, Photo, Mask]

log = logging.getLogger(__name__)


def write_clip(detector: Detector, job: Job, options: Options) -> bool:
    """Returns whether any frame has a salient object."""
    if job.format not in ("webp", *VIDEO_FORMATS):
        raise UserError(f"{job.source} is a video. Choose mp4, webm or webp for it.")
    if options.margin(0) is not None:
        raise UserError(f"{job.source} cannot be cropped: its frames must keep one size.")
    clip, found = _read(job), False

    def masked(result: tuple[tuple[Moment, Photo], Coarse]) -> Masked:
        (moment, photo), logits = result
        return moment, photo, detector.mask(photo, logits, options.refine)

    def steadied() -> Iterator[Masked]:
        nonlocal found
        steady = Steadier()
        logits = detector.stream((frame, detector.network_input(frame[1])) for frame in clip.frames)
        for moment, photo, mask in thread_map(masked, logits, most_threads=4):
            found = found or has_object(mask)
            yield moment, photo, steady(photo.pixels, mask)

    def rendered(frame: Masked) -> tuple[Moment, Image.Image]:
        return frame[0], render(frame[1], frame[2], options)

    results = iter(progress(thread_map(rendered, steadied(), 4), job.source.name, clip.count))
    with replacing(job.target) as scratch:
        if job.format == "webp":
            if clip.sound:
                log.warning("WebP has no sound, so that of %s is left out.", job.source)
            animations.write(results, clip, scratch)
        else:
            from jaxsod.inference.video import encoding  # which needs the extra

            encoding.write(results, clip, scratch, job.format)
    return found


def _read(job: Job) -> Clip:
    if not is_video(job.source):
        return animations.read(job.source)
    from jaxsod.inference.video import decoding  # which needs the extra

    return decoding.read(job.source)
