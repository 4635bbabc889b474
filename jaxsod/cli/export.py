"""`jaxsod export`."""

import argparse
import logging

from jaxsod.cli import options
from jaxsod.runs.exported import write_model
from jaxsod.runs.loading import load_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, default=None)
    parser.add_argument(
        "--out", type=options.out_folder, required=True, metavar="DIR", help="a new folder"
    )
    parser.add_argument(
        "--without-encoder",
        action="store_true",
        help="leave out a frozen encoder, which is then downloaded on first use",
    )


def run(arguments: argparse.Namespace) -> None:
    model = load_model(arguments.model, arguments.encoder_weights)
    write_model(model, arguments.out, with_trunk=not arguments.without_encoder)
    log.info("Exported to %s", arguments.out)
