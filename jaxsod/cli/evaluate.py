"""`jaxsod evaluate`."""

import argparse
import dataclasses

from jaxsod.api.evaluating import Options, evaluate_models
from jaxsod.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, default="the newest run under runs/", several=True)
    options.add_refine(parser)
    parser.add_argument(
        "--data",
        nargs="+",
        action="extend",
        metavar="SET",
        help="benchmarks or folders of pairs (default: the model's test sets that are on disk)",
    )
    options.add_data_dir(parser)
    options.add_salient(parser)
    options.add_report_style(parser)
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
    chosen = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(Options)}
    evaluate_models(arguments.model, Options(**chosen), always_report=True)
