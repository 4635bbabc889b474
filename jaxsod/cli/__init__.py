"""The `jaxsod` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Sequence

from jaxsod import __version__, plugins
from jaxsod.cli import options
from jaxsod.errors import UserError

COMMANDS = {
    "train": "Train a network, or resume its run.",
    "evaluate": "Score a trained model on benchmarks or on your own pairs.",
    "score": "Score saliency maps made by any method.",
    "predict": "Write masks or cut-outs of photos and videos.",
    "serve": "Serve masks and cut-outs over HTTP, with a page for trying them.",
    "study": "Compare configs, or run one of the papers' experiments.",
    "export": "Write a model as a self-contained folder, or as an ONNX file.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    # NumPy's few matrix products are small, and its idle threads would spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and tracing make many lasting objects, which each full collection would visit.
    gc.set_threshold(20_000, 10, 1000)
    atexit.register(gc.freeze)
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="jaxsod", description="Salient object detection in JAX.")
    parser.add_argument("--version", action="version", version=f"jaxsod {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        subparser.register("action", None, options.Once)
        if name in argv[:1]:  # Import only the command asked for: `score` must not load JAX.
            command = importlib.import_module(f"jaxsod.cli.{name}")
            command.add_arguments(subparser)
            subparser.add_argument(
                "--plugin",
                nargs="+",
                action="extend",
                default=[],
                metavar="FILE|MODULE",
                help="import this first, for the networks, losses or metrics that it registers",
            )
    arguments, rest = parser.parse_known_args(argv)
    if "overrides" in arguments:  # which these may be depends on the config
        arguments.overrides = rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")

    # Pillow refuses more than 178 megapixels before decoding. Its warning at half of that is noise.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")
    log = logging.getLogger("jaxsod")
    is_piping = getattr(arguments, "out", None) == "-"  # the result then has standard output
    log.handlers = [logging.StreamHandler(sys.stderr if is_piping else sys.stdout)]
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        for plugin in arguments.plugin:
            plugins.load(plugin)
        command.run(arguments)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
