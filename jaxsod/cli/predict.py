"""`jaxsod predict`."""

import argparse
import dataclasses
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path

from jaxsod.api.predicting import predict
from jaxsod.cli import options
from jaxsod.errors import UserError
from jaxsod.images import folders
from jaxsod.inference import jobs
from jaxsod.inference.options import OUTPUTS, STILL_FORMATS, VIDEO_FORMATS, Options

PIPE = "-"

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="photos, videos, folders, or - for standard input",
    )
    parser.add_argument("--out", required=True, metavar="DIR|FILE|-", help="- is standard output")
    options.add_model(parser, default="the built-in aanet_dino")
    options.add_refine(parser)
    parser.add_argument("--output", choices=OUTPUTS, help="default: mask")
    parser.add_argument(
        "--format",
        metavar="|".join((*STILL_FORMATS, *VIDEO_FORMATS)),
        help="default: as FILE is named, or png; for a video mp4, or webm if it is transparent",
    )
    parser.add_argument(
        "--background", metavar="COLOUR|IMAGE", help="put the cut-out on white, '#204080', a file"
    )
    parser.add_argument(
        "--threshold", type=float, metavar="T", help="make the mask hard, at a value such as 0.5"
    )
    parser.add_argument(
        "--crop",
        nargs="?",
        const=True,
        metavar="MARGIN",
        help="to the object, with a margin such as 20 (pixels) or 5%% (of its longer side)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")
    parser.add_argument("--skip-existing", action="store_true", help="keep them, and do the rest")


def run(arguments: argparse.Namespace) -> None:
    names = ["model", "encoder_weights", "overwrite", "skip_existing"]
    names += [field.name for field in dataclasses.fields(Options)]
    chosen = {name: getattr(arguments, name) for name in names}
    if arguments.out == PIPE and sys.stdout.isatty():
        raise UserError("Standard output is a terminal. Redirect it, or give --out a file.")
    if arguments.out == PIPE and (arguments.inputs[1:] or Path(arguments.inputs[0]).is_dir()):
        raise UserError("Standard output takes one result. Give one file, or --out a folder.")
    # Pipes go through files, since a video is neither read nor written in order.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        inputs = [_received(scratch) if each == PIPE else each for each in arguments.inputs]
        try:
            written = predict(
                inputs, scratch / "out" if arguments.out == PIPE else arguments.out, **chosen
            )
        except UserError as error:
            raise UserError(str(error).replace(f"{scratch}{os.sep}", "")) from error
        if arguments.out == PIPE:
            with written[0].open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            log.info("Results: %s", written[0] if len(written) == 1 else arguments.out)


def _received(folder: Path) -> Path:
    if sys.stdin.isatty():
        raise UserError("Standard input is a terminal. Pipe a photo into it, or name a file.")
    path = folder / "stdin"
    if not (head := sys.stdin.buffer.read(12)):
        raise UserError("Standard input is empty.")
    with path.open("wb") as file:
        file.write(head)
        shutil.copyfileobj(sys.stdin.buffer, file)
    is_video = jobs.starts_as_video(head) and not folders.is_image(path)
    return path.rename(folder / "stdin.mkv") if is_video else path  # FFmpeg goes by the content
