"""`jaxsod export`."""

import argparse
import logging
from pathlib import Path

from jaxsod import extras
from jaxsod.cli import options
from jaxsod.errors import UserError
from jaxsod.files import check_writable
from jaxsod.runs.exported import write_model
from jaxsod.runs.loading import load_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, default=None)
    parser.add_argument("--format", choices=("folder", "onnx"), help="default: as --out is named")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR|FILE", help="a new folder, or a new .onnx"
    )
    parser.add_argument(
        "--size",
        type=options.positive,
        metavar="N",
        help="the side of the ONNX file's images (default: the model's own)",
    )
    options.add_refine(parser)
    parser.add_argument(
        "--without-encoder",
        action="store_true",
        help="leave out a frozen encoder, which is then downloaded on first use",
    )
    parser.add_argument("--half", action="store_true", help="store the weights in 16 bits")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out.expanduser()
    is_onnx = arguments.format == "onnx" or (not arguments.format and out.suffix == ".onnx")
    for_folder = arguments.without_encoder or arguments.half
    if for_folder if is_onnx else arguments.size or arguments.refine is not None:
        raise UserError(
            "--size and --refine go with --format onnx; --without-encoder and --half do not."
        )
    check_writable(out.parent if is_onnx else out)
    if is_onnx:
        extras.require("onnx")
        from jaxsod.inference.onnx.export import write_onnx

        if out.exists():
            raise UserError(f"{out} already exists. Give another --out.")
    model = load_model(arguments.model, arguments.encoder_weights)
    if is_onnx:
        write_onnx(model, out, arguments.size or model.size, arguments.refine)
    else:
        write_model(model, out, not arguments.without_encoder, arguments.half)
    log.info("Exported to %s", arguments.out)
