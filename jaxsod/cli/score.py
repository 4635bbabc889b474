"""`jaxsod score`."""

import argparse
from pathlib import Path

from jaxsod.cli import options
from jaxsod.data.catalogue import Catalogue
from jaxsod.evaluation.folders import score_folders
from jaxsod.parallel import core_count
from jaxsod.reports.folder import ReportFolder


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
        nargs="+",
        action="extend",
        required=True,
        metavar="SET",
        help="benchmarks, or folders of masks or of pairs",
    )
    options.add_data_dir(parser)
    options.add_salient(parser)
    options.add_metrics(parser)
    parser.add_argument(
        "--salient-in-maps", choices=("white", "black"), help="for maps that seem inverted"
    )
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
    folder = ReportFolder(arguments.out)
    catalogue = Catalogue(arguments.data_dir, arguments.salient, download=True, masks_suffice=True)
    results = score_folders(
        arguments.maps,
        catalogue.open_each(arguments.masks),
        arguments.workers,
        arguments.allow_missing,
        arguments.salient_in_maps,
        arguments.metrics,
    )
    folder.add(results, report=not arguments.no_report)
