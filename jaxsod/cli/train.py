"""`jaxsod train`."""

import argparse

from jaxsod import config_io
from jaxsod.cli import options
from jaxsod.errors import UserError
from jaxsod.runs.folder import default_workdir

_PREFIX = "--config."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any config field can be set as --config.FIELD=VALUE: --config.data.size=256."
    parser.set_defaults(overrides=[])
    parser.add_argument(
        "--config",
        required=True,
        metavar="NAME|FILE",
        help=f"a Python file, or one of {', '.join(config_io.config_names())}",
    )
    parser.add_argument(
        "--workdir",
        type=options.out_folder,
        metavar="DIR",
        help="the run folder (default: runs/<config>)",
    )
    options.add_data_dir(parser)
    parser.add_argument("--init-from", metavar="MODEL", help="fine-tune this model")

    hosts = parser.add_argument_group("several hosts", "Run the same command on each host.")
    hosts.add_argument(
        "--distributed", action="store_true", help="let JAX find the hosts, as under Slurm or MPI"
    )
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="or name the first host")
    hosts.add_argument("--hosts", type=options.positive, metavar="N", help="with their number")
    hosts.add_argument("--host-index", type=int, metavar="I", help="and this one's, from 0")


def run(arguments: argparse.Namespace) -> None:
    overrides = _parse_overrides(arguments.overrides)
    if arguments.init_from:
        overrides["init_from"] = arguments.init_from
    base = config_io.load_config(arguments.config)
    config = config_io.with_overrides(base, overrides)
    workdir = arguments.workdir or default_workdir(arguments.config, base, config)

    # Mistakes above are reported before these slow imports.
    from jaxsod import runtime

    runtime.keep_freed_memory()
    runtime.cache_compilations()
    cluster = arguments.coordinator, arguments.hosts, arguments.host_index
    if arguments.distributed or cluster != (None, None, None):
        runtime.join_hosts(*cluster)

    from jaxsod.training.loop import train

    train(config, workdir, arguments.data_dir)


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
