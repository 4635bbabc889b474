"""The options with which `train` and `study` take a config."""

import argparse
from pathlib import Path

from jaxsod import config_io
from jaxsod.cli import options
from jaxsod.config import Config
from jaxsod.errors import UserError
from jaxsod.runs.folder import default_workdir

_PREFIX = "--config."


def add(parser: argparse.ArgumentParser, workdir: str) -> None:
    parser.epilog = "Any config field can be set as --config.FIELD=VALUE: --config.data.size=256."
    parser.set_defaults(overrides=[])
    parser.add_argument(
        "--config",
        required=True,
        metavar="NAME|FILE",
        help=f"a Python file, or one of {', '.join(config_io.config_names())}",
    )
    parser.add_argument("--workdir", type=options.out_folder, metavar="DIR", help=workdir)
    options.add_data_dir(parser)
    options.add_salient(parser)
    parser.add_argument("--init-from", metavar="MODEL", help="fine-tune this model")


def read(arguments: argparse.Namespace) -> tuple[Config, Path]:
    """The config with its overrides, and the default folder for a run of it."""
    overrides = _parse_overrides(arguments.overrides)
    if arguments.init_from:
        overrides["init_from"] = arguments.init_from
    if arguments.salient:
        overrides["data.salient"] = arguments.salient
    base = config_io.load_config(arguments.config)
    config = config_io.with_overrides(base, overrides)
    return config, default_workdir(arguments.config, base, config)


def _parse_overrides(words: list[str]) -> dict[str, str]:
    overrides, rest = {}, iter(words)
    for word in rest:
        if not word.startswith(_PREFIX):
            raise UserError(
                f"Unknown argument {word}. Config fields are set as {_PREFIX}FIELD=VALUE."
            )
        name, equals, text = word.removeprefix(_PREFIX).partition("=")
        value = text if equals else next(rest, None)
        if value is None:
            raise UserError(f"{word} needs a value, as in {word}=VALUE.")
        overrides[name.replace("-", "_")] = value
    return overrides
