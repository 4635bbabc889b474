"""`jaxsod predict`."""

import argparse
import logging
from pathlib import Path

from PIL import ImageColor

from jaxsod.api.loading import load
from jaxsod.cli import options
from jaxsod.errors import UserError
from jaxsod.inference.predict import Colour, Output, plan, predict
from jaxsod.runs.loading import DEFAULT_MODEL

log = logging.getLogger(__name__)


def colour(text: str) -> Colour:
    return ImageColor.getrgb(text)[:3]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="photos or folders")
    parser.add_argument(
        "--out", type=options.out_folder, required=True, metavar="DIR", help="for the PNG files"
    )
    options.add_model(parser, default=DEFAULT_MODEL)
    options.add_refine(parser)
    parser.add_argument("--output", choices=("mask", "cutout", "overlay"), help="default: mask")
    parser.add_argument(
        "--background",
        type=colour,
        metavar="COLOUR",
        help="put the cut-out on white, '#204080', ...",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def run(arguments: argparse.Namespace) -> None:
    output: Output = arguments.output or ("cutout" if arguments.background else "mask")
    if arguments.background and output != "cutout":
        raise UserError("--background goes with --output cutout.")
    jobs = plan(arguments.inputs, arguments.out, arguments.overwrite)
    detector = load(arguments.model, arguments.encoder_weights, arguments.refine)
    predict(detector, jobs, output, arguments.background)
    log.info("Results: %s", jobs[0].target if len(jobs) == 1 else arguments.out)
