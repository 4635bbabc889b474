"""The options with which `train` and `study` take a config."""

import argparse
from pathlib import Path
from typing import Any

from jaxsod import config_io
from jaxsod.cli import options
from jaxsod.config import Config
from jaxsod.errors import UserError
from jaxsod.runs.folder import default_workdir

_PREFIX = "--config."


def add(parser: argparse.ArgumentParser, workdir: str, several: bool = False) -> None:
    parser.epilog = "Any config field can be set as --config.FIELD=VALUE: --config.data.size=256."
    parser.set_defaults(overrides=[])
    repeated: dict[str, Any] = {"action": "append"} if several else {}
    parser.add_argument(
        "--config",
        required=True,
        metavar="NAME|FILE",
        help=f"a Python file, or one of {', '.join(config_io.config_names())}",
        **repeated,
    )
    parser.add_argument("--workdir", type=options.out_folder, metavar="DIR", help=workdir)
    options.add_data_dir(parser)
    options.add_salient(parser)
    parser.add_argument("--init-from", metavar="MODEL", help="fine-tune this model")


def read(arguments: argparse.Namespace, names: list[str]) -> list[tuple[Config, Path]]:
    """Each config with its overrides, and the default folder for a run of it.

    A field that only some of the configs have is set in those.
    """
    overrides = _parse_overrides(arguments.overrides)
    shortcuts = {"init_from": arguments.init_from, "data.salient": arguments.salient}
    overrides |= {field: value for field, value in shortcuts.items() if value}
    bases, chosen = [config_io.load_config(name) for name in names], []
    known = {field for base in bases for field in config_io.flatten(base)}
    for name, base in zip(names, bases, strict=True):
        others = known - config_io.flatten(base).keys()
        own = {field: value for field, value in overrides.items() if field not in others}
        config = config_io.with_overrides(base, own)
        chosen.append((config, default_workdir(name, base, config)))
    return chosen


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
