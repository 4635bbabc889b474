"""`jaxsod train`."""

import argparse

from jaxsod.cli import config_options, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config_options.add(parser, workdir="the run folder (default: runs/<config>)")

    hosts = parser.add_argument_group("several hosts", "Run the same command on each host.")
    hosts.add_argument(
        "--distributed", action="store_true", help="let JAX find the hosts, as under Slurm or MPI"
    )
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="or name the first host")
    hosts.add_argument("--hosts", type=options.positive, metavar="N", help="with their number")
    hosts.add_argument("--host-index", type=int, metavar="I", help="and this one's, from 0")


def run(arguments: argparse.Namespace) -> None:
    from jaxsod import runtime  # slow to import, so --help goes without it

    runtime.keep_freed_memory()
    runtime.cache_compilations()
    ((config, default_workdir),) = config_options.read(arguments, [arguments.config])
    cluster = arguments.coordinator, arguments.hosts, arguments.host_index
    if arguments.distributed or cluster != (None, None, None):
        runtime.join_hosts(*cluster)

    from jaxsod.training.loop import train

    train(config, arguments.workdir or default_workdir, arguments.data_dir)
