"""`jaxsod serve`."""

import argparse
import logging
import socket

from jaxsod import extras
from jaxsod.cli import options
from jaxsod.errors import UserError
from jaxsod.server.limits import Limits

log = logging.getLogger(__name__)


def port(text: str) -> int:
    if not text.isdigit() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 0 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, default="the built-in aanet_dino")
    options.add_refine(parser)
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=port, default=8000, help="default: 8000; 0 picks a free one")
    for option, default, meaning in (
        ("--queue", Limits.queue, "requests at once, beyond which it answers 503"),
        ("--max-megabytes", Limits.megabytes, "of a request"),
        ("--max-megapixels", Limits.megapixels, "of a photo"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(option, type=options.positive, default=default, metavar="N", help=text)


def run(arguments: argparse.Namespace) -> None:
    extras.require("serve")
    import uvicorn

    from jaxsod.api.loading import load
    from jaxsod.server.app import make_app

    host = arguments.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, arguments.port), family=family)
    except OSError as error:
        raise UserError(f"{error.strerror}. Give another --port or --host.") from error
    with listener:
        detector = load(arguments.model, arguments.encoder_weights, arguments.refine)
        limits = Limits(arguments.queue, arguments.max_megabytes, arguments.max_megapixels)
        server = uvicorn.Server(uvicorn.Config(make_app(detector, limits), log_level="warning"))
        shown = f"[{host}]" if ":" in host else host
        log.info("Serving at http://%s:%d/", shown, listener.getsockname()[1])
        server.run([listener])
