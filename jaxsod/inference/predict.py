"""Writing masks, cut-outs and overlays for files and folders of photos."""

import collections
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from jaxsod import images
from jaxsod.errors import UserError, listing
from jaxsod.images import Photo, Rgb, folders
from jaxsod.inference.detector import Coarse, Detector, read_still
from jaxsod.parallel import progress, thread_map

Output = Literal["mask", "cutout", "overlay"]
Colour = tuple[int, ...]

_HIGHLIGHT = (255, 40, 90)

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, slots=True)
class Job:
    source: Path
    target: Path


def plan(inputs: Sequence[Path], out: Path, overwrite: bool) -> list[Job]:
    """Where each photo's result goes. Refuses, before any work, to replace what it should not."""
    relative: dict[Path, Path] = {}
    others = []
    for path in inputs:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        if not path.is_dir():
            relative.setdefault(path.parent.resolve() / path.name, Path(path.name))
            continue
        root, results = path.resolve(), out.resolve()
        if root == results:
            raise UserError(
                f"--out is the input folder {path}. Give another, such as {path / 'out'}."
            )
        for below, file in folders.walk(root, skip=results):
            if folders.is_image(file):
                relative.setdefault(file, Path(below))
            else:
                others.append(path / below)
    if others:
        log.info("Passing over %s files that are not images:%s", len(others), listing(others, 5))
    if not relative:
        raise UserError(f"There are no photos in {', '.join(map(str, inputs))}.")

    # Many disks ignore case, so A.png would replace a.png.
    shares = collections.Counter(str(name.with_suffix("")).casefold() for name in relative.values())
    jobs = []
    for source, name in relative.items():
        stem = name.with_suffix("")
        jobs.append(Job(source, out / f"{stem if shares[str(stem).casefold()] == 1 else name}.png"))
    _refuse_losses(jobs, overwrite)
    return jobs


def _refuse_losses(jobs: list[Job], overwrite: bool) -> None:
    targets = collections.Counter(str(job.target).casefold() for job in jobs)
    if clashes := [job.source for job in jobs if targets[str(job.target).casefold()] > 1]:
        raise UserError(
            f"These photos would be written to the same files:{listing(clashes)}\n"
            "Give a folder that holds them all, or run them with different --out folders."
        )

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    existing = [job.target for job in jobs if job.target.exists()]
    sources = {identity(job.source) for job in jobs if job.source.exists()} if existing else set()
    if replaced := [target for target in existing if identity(target) in sources]:
        raise UserError(
            f"Results would replace these photos; give another --out:{listing(replaced)}"
        )
    if existing and not overwrite:
        raise UserError(
            f"These files exist. Pass --overwrite to replace them:{listing(existing, most=10)}"
        )


def predict(
    detector: Detector, jobs: list[Job], output: Output, background: Colour | None = None
) -> None:
    """Reading, the network and writing run side by side. A bad photo does not stop the rest."""
    failures = []

    def read(job: Job) -> tuple[tuple[Job, Photo], Rgb] | None:
        try:
            photo = read_still(job.source)
        except UserError as error:
            failures.append(str(error))
            return None
        return (job, photo), detector.network_input(photo)

    def write(result: tuple[tuple[Job, Photo], Coarse]) -> None:
        (job, photo), logits = result
        profile = None if output == "mask" else photo.colour_profile
        images.write_png(job.target, _render(detector, photo, logits, output, background), profile)

    results = detector.stream(filter(None, thread_map(read, jobs, most_threads=4)))
    written = sum(1 for _ in progress(thread_map(write, results, 4), "Predicting", len(jobs)))
    log.info("Wrote %s of %s files.", f"{written:,}", f"{len(jobs):,}")
    if failures:
        raise UserError(f"These photos were skipped:{listing(sorted(failures))}")


def _render(
    detector: Detector, photo: Photo, logits: Coarse, output: Output, background: Colour | None
) -> np.ndarray:
    if output == "cutout":
        rgba = detector.cut(photo, logits)
        return (
            rgba
            if background is None
            else images.on_colour(rgba[..., :3], rgba[..., 3], background)
        )
    mask = images.quantise(detector.mask(photo, logits))
    if output == "mask":
        return mask
    return images.on_colour(photo.visible(), 255 - mask // 2, _HIGHLIGHT)
