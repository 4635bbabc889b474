"""Where each input's result goes. Refuses, before any work, to replace what it should not."""

import collections
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxsod.errors import UserError, listing
from jaxsod.images import folders
from jaxsod.inference.options import STILL_FORMATS, VIDEO_FORMATS, Options, spelt_as_format

_VIDEOS = frozenset({"3gp", "avi", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "ogv"})
_VIDEOS |= {"webm", "wmv"}
_NOT_WRITTEN = frozenset({"apng", "avif", "bmp", "gif", "heic", "tif", "tiff"}) | _VIDEOS

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, slots=True)
class Job:
    source: Path
    target: Path
    format: str


def is_video(path: Path) -> bool:
    return spelt_as_format(path.suffix) in _VIDEOS


def starts_as_video(head: bytes) -> bool:
    """For a stream that has no name, and is no image: MP4 or MOV, Matroska or WebM, AVI, Ogg."""
    return head[4:8] == b"ftyp" or head[8:12] == b"AVI " or head[:4] in (b"\x1aE\xdf\xa3", b"OggS")


def format_for(source_is_video: bool, options: Options) -> str:
    for_video = "webm" if options.is_transparent else "mp4"
    return options.format or (for_video if source_is_video else "png")


def format_named_by(out: Path, options: Options) -> str | None:
    """None if `out` is a folder."""
    named = spelt_as_format(out.suffix)
    if out.is_dir() or named not in {*STILL_FORMATS, *_NOT_WRITTEN}:
        return None
    dataclasses.replace(options, format=named, background=options.backdrop)  # which checks it
    if options.format not in (None, named):
        raise UserError(f"The format is {options.format}, but {out} is named as {named}.")
    return named


def plan(inputs: Sequence[Path], out: Path, options: Options) -> list[Job]:
    relative = _sources(inputs, out, options)
    if named := format_named_by(out, options):
        if len(relative) > 1:
            raise UserError(f"{out} is one file, for {len(relative):,} inputs. Give a folder.")
        return [Job(source, out, named) for source in relative]
    # Many disks ignore case, so A.png would replace a.png.
    shares = collections.Counter(str(name.with_suffix("")).casefold() for name in relative.values())
    jobs = []
    for source, name in relative.items():
        stem, format = name.with_suffix(""), format_for(is_video(source), options)
        target = out / f"{stem if shares[str(stem).casefold()] == 1 else name}.{format}"
        jobs.append(Job(source, target, format))
    return jobs


def _sources(inputs: Sequence[Path], out: Path, options: Options) -> dict[Path, Path]:
    """Each file, with its path below the folder that was given."""
    relative: dict[Path, Path] = {}
    others: list[Path] = []
    for path in inputs:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        if not path.is_dir():
            relative.setdefault(path.parent.resolve() / path.name, Path(path.name))
            continue
        if path.resolve() == out.resolve():
            raise UserError(
                f"--out is the input folder {path}. Give another, such as {path / 'out'}."
            )
        files = {file: Path(below) for below, file in folders.walk(path.resolve(), out.resolve())}
        videos = set(filter(is_video, files))
        photos = {file for file in files if file not in videos and folders.is_image(file)}
        # A phone keeps a clip beside each live photo, which few would want hours spent on.
        chosen = videos if videos and (options.format in VIDEO_FORMATS or not photos) else photos
        relative = {file: below for file, below in files.items() if file in chosen} | relative
        others += [path / below for file, below in files.items() if file not in chosen]
    if others:
        hint = " (name a video, or give --format mp4 or webm)" * any(map(is_video, others))
        log.info("Passing over %s other files%s:%s", len(others), hint, listing(others, 5))
    if not relative:
        raise UserError(f"There are no photos in {', '.join(map(str, inputs))}.")
    return relative


def without_losses(
    jobs: list[Job], also_read: Sequence[Path], overwrite: bool, skip_existing: bool
) -> list[Job]:
    """The jobs that are left to do."""
    if overwrite and skip_existing:
        raise UserError("Give --overwrite or --skip-existing, not both.")
    targets = collections.Counter(str(job.target).casefold() for job in jobs)
    if clashes := [job.source for job in jobs if targets[str(job.target).casefold()] > 1]:
        raise UserError(
            f"These photos would be written to the same files:{listing(clashes)}\n"
            "Give a folder that holds them all, or run them with different --out folders."
        )

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    existing = dict.fromkeys(job.target for job in jobs if job.target.exists())
    if not existing:
        return jobs
    read = {identity(path) for path in (*also_read, *(j.source for j in jobs)) if path.exists()}
    if replaced := [target for target in existing if identity(target) in read]:
        raise UserError(
            f"Results would replace these photos; give another --out:{listing(replaced)}"
        )
    if skip_existing:
        log.info("Skipping %s results that exist.", f"{len(existing):,}")
        return [job for job in jobs if job.target not in existing]
    if not overwrite:
        raise UserError(
            "These files exist. Pass --overwrite to replace them, or --skip-existing to keep "
            f"them:{listing(existing, most=10)}"
        )
    return jobs
