"""`jaxsod evaluate`."""

import argparse
from pathlib import Path

from jaxsod import evaluation, runtime
from jaxsod.cli import options
from jaxsod.data.sets import is_built_in, open_set
from jaxsod.errors import UserError
from jaxsod.inference.detector import Detector
from jaxsod.reports import publish
from jaxsod.runs.folder import RunFolder, newest_run
from jaxsod.runs.loading import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, default="the newest run under runs/")
    parser.add_argument(
        "--data",
        nargs="+",
        action="extend",
        metavar="SET",
        help="benchmarks or folders of pairs (default: the model's test sets that are on disk)",
    )
    options.add_data_dir(parser)
    parser.add_argument(
        "--out",
        type=options.out_folder,
        metavar="DIR",
        help="the report folder (default: <run>/evaluation, or scores/<model>)",
    )
    parser.add_argument("--save-maps", action="store_true", help="keep the maps, in <out>/maps")
    parser.add_argument(
        "--include-trained", action="store_true", help="also score images that the model trained on"
    )
    parser.add_argument(
        "--at-input-size",
        action="store_true",
        help="score at the network's own square, as SDCNet's paper does, not at each mask's size",
    )
    options.add_no_report(parser)


def run(arguments: argparse.Namespace) -> None:
    runtime.keep_freed_memory()
    runtime.cache_compilations()
    name = arguments.model or newest_run()
    model = load_model(name, arguments.encoder_weights)
    data_dir = arguments.data_dir or model.data_dir
    if arguments.data:
        sets = [open_set(name, data_dir, download=True) for name in dict.fromkeys(arguments.data)]
    else:
        sets = evaluation.find_test_sets(model.test_sets, data_dir)
    if not sets:
        raise UserError(
            "There is nothing to score. Say where the test sets are with --data-dir, or give "
            "--data with a folder of pairs or a benchmark to download."
        )
    if not arguments.include_trained:
        sets = [evaluation.unseen(pairs, model.trained_on) for pairs in sets]
    for pairs in sets:
        evaluation.check_files(pairs)

    is_run = RunFolder(Path(name)).saved_steps()
    out = Path(name, "evaluation") if is_run else Path("scores", model.name)
    out = arguments.out or (Path(f"{out}-{model.size}") if arguments.at_input_size else out)
    detector, folders = Detector(model), _map_folders([pairs.name for pairs in sets])
    results = []
    for pairs, folder in zip(sets, folders, strict=True):
        maps = out / "maps" / folder if arguments.save_maps else None
        results.append(evaluation.evaluate(detector, pairs, maps, arguments.at_input_size))
    publish(results, out, report=not arguments.no_report)


def _map_folders(sets: list[str]) -> list[str]:
    names = [s.replace(":", "-") if is_built_in(s) else Path(s).resolve().name for s in sets]
    return [name if names.count(name) == 1 else f"{name}-{i}" for i, name in enumerate(names, 1)]
