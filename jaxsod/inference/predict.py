"""Writing the results for many files."""

import logging

from jaxsod import images
from jaxsod.errors import UserError, listing
from jaxsod.files import write_bytes
from jaxsod.images import Photo, Rgb
from jaxsod.inference.detector import Coarse, Detector, warn_of_frames
from jaxsod.inference.jobs import Job, is_video
from jaxsod.inference.options import VIDEO_FORMATS, Options
from jaxsod.inference.rendering import has_object, render
from jaxsod.inference.video.clips import write_clip
from jaxsod.parallel import progress, thread_map

log = logging.getLogger(__name__)


def predict(detector: Detector, jobs: list[Job], options: Options) -> None:
    """Reading, the network and writing run side by side. A bad file does not stop the rest."""
    failures, empty, clips = [], [], []

    def read(job: Job) -> tuple[tuple[Job, Photo], Rgb] | None:
        try:
            photo = None if is_video(job.source) else images.read_photo(job.source)
        except UserError as error:
            failures.append(str(error))
            return None
        if not photo or job.format in VIDEO_FORMATS or (photo.frames > 1 and job.format == "webp"):
            clips.append(job)
            return None
        warn_of_frames(photo, str(job.source), " With --format webp, all are.")
        return (job, photo), detector.network_input(photo)

    def write(result: tuple[tuple[Job, Photo], Coarse]) -> None:
        (job, photo), logits = result
        mask = detector.mask(photo, logits, options.refine)
        try:
            write_bytes(job.target, images.encode_image(render(photo, mask, options), job.format))
        except UserError as error:
            failures.append(f"{job.source}: {error}")
        if not has_object(mask):
            empty.append(job.source)

    results = detector.stream(filter(None, thread_map(read, jobs, most_threads=4)))
    for _ in progress(thread_map(write, results, 4), "Predicting", len(jobs)):
        pass
    for job in clips:
        try:
            if not write_clip(detector, job, options):
                empty.append(job.source)
        except UserError as error:
            failures.append(str(error))
    log.info("Wrote %s of %s files.", f"{len(jobs) - len(failures):,}", f"{len(jobs):,}")
    if empty:
        log.warning("No salient object was found in:%s", listing(sorted(empty), most=20))
    if failures:
        raise UserError(f"These files were skipped:{listing(sorted(failures))}")
