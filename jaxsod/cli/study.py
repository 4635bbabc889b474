"""`jaxsod study`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from jaxsod.cli import config_options, options
from jaxsod.config import Config
from jaxsod.errors import UserError
from jaxsod.studies import plans

_PLANS: dict[str, Callable[..., plans.Plan]] = {
    "cross-validation": plans.cross_validation,
    "search": plans.search,
    "ablation": plans.ablation,
    "modes": plans.modes,
    "backbones": plans.backbones,
}
_OWN_OPTIONS = {"folds": "cross-validation", "draws": "search"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", choices=["compare", *_PLANS])
    config_options.add(
        parser, workdir="the study's folder (default: runs/<config>-<study>)", several=True
    )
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
    from jaxsod import runtime  # slow to import, so --help goes without it

    runtime.keep_freed_memory()
    runtime.cache_compilations()
    own = {name: value for name in _OWN_OPTIONS if (value := getattr(arguments, name))}
    for name in own:
        if _OWN_OPTIONS[name] != arguments.study:
            raise UserError(f"--{name} is only for {_OWN_OPTIONS[name]}.")
    names = list(dict.fromkeys(arguments.config))
    if (len(names) > 1) != (arguments.study == "compare"):
        raise UserError("`compare` takes two or more --config, and the other studies take one.")
    configs, folders = zip(*config_options.read(arguments, names), strict=True)
    if arguments.study == "compare":
        plan = plans.compare(dict(zip(_trial_names(names, configs), configs, strict=True)))
    else:
        plan = _PLANS[arguments.study](configs[0], **own)
    default = folders[0].with_name("-".join([*(folder.name for folder in folders), plan.study]))

    from jaxsod.studies.loop import run_study

    seeds = arguments.seeds or [configs[0].seed]
    run_study(plan, configs[0], seeds, arguments.workdir or default, arguments.data_dir)


def _trial_names(files: list[str], configs: tuple[Config, ...]) -> list[str]:
    """A file called config.py is named by its network, and namesakes by their folders."""
    stems = [Path(file).stem for file in files]
    names = [c.model.name if s == "config" else s for s, c in zip(stems, configs, strict=True)]
    names = [
        name if names.count(name) == 1 else f"{Path(file).absolute().parent.name}-{Path(file).stem}"
        for name, file in zip(names, files, strict=True)
    ]
    if len(set(names)) < len(names):
        raise UserError(f"Give these configs different names: {', '.join(files)}.")
    return names
