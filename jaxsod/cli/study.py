"""`jaxsod study`."""

import argparse

from jaxsod.cli import config_options, options
from jaxsod.errors import UserError
from jaxsod.studies import plans

_PLANS = {
    "cross-validation": plans.cross_validation,
    "search": plans.search,
    "ablation": plans.ablation,
    "modes": plans.modes,
    "backbones": plans.backbones,
}
_OWN_OPTIONS = {"folds": "cross-validation", "draws": "search"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", choices=_PLANS)
    config_options.add(parser, workdir="the study's folder (default: runs/<config>-<study>)")
    parser.add_argument(
        "--seeds",
        nargs="+",
        action="extend",
        type=int,
        metavar="N",
        help="run each trial with each of these (default: the config's seed)",
    )
    parser.add_argument(
        "--folds", type=options.positive, metavar="K", help="for cross-validation (default: 10)"
    )
    parser.add_argument(
        "--draws", type=options.positive, metavar="N", help="for search, up to 27 (default: 20)"
    )


def run(arguments: argparse.Namespace) -> None:
    config, run_folder = config_options.read(arguments)
    own = {name: value for name in _OWN_OPTIONS if (value := getattr(arguments, name))}
    for name in own:
        if _OWN_OPTIONS[name] != arguments.study:
            raise UserError(f"--{name} is only for {_OWN_OPTIONS[name]}.")
    plan = _PLANS[arguments.study](config, **own)  # type: ignore[operator]
    workdir = arguments.workdir or run_folder.with_name(f"{run_folder.name}-{plan.study}")

    # Mistakes above are reported before these slow imports.
    from jaxsod import runtime

    runtime.keep_freed_memory()
    runtime.cache_compilations()

    from jaxsod.studies.loop import run_study

    run_study(plan, config, arguments.seeds or [config.seed], workdir, arguments.data_dir)
