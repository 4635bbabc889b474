"""`jaxsod score`."""

import argparse
from pathlib import Path

from jaxsod.cli import options
from jaxsod.parallel import core_count
from jaxsod.reports import publish
from jaxsod.scoring import open_truth, score_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--maps",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="DIR",
        help="a folder of maps for each method; the others are compared with the first",
    )
    parser.add_argument(
        "--masks",
        required=True,
        metavar="DIR",
        help="a folder of masks or of pairs, or a benchmark",
    )
    options.add_data_dir(parser)
    parser.add_argument(
        "--out",
        type=options.out_folder,
        default="scores",
        metavar="DIR",
        help="the report folder (default: scores)",
    )
    options.add_no_report(parser)
    parser.add_argument(
        "--allow-missing",
        action="store_true",
        help="score the masks that have a map, and label the result as partial",
    )
    parser.add_argument(
        "--workers", type=options.positive, default=core_count(), help="default: one for each core"
    )


def run(arguments: argparse.Namespace) -> None:
    truth = open_truth(arguments.masks, arguments.data_dir)
    results = score_folders(arguments.maps, truth, arguments.allow_missing, arguments.workers)
    publish(results, arguments.out, report=not arguments.no_report)
