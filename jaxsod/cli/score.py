"""`jaxsod score`."""

import argparse

from jaxsod.cli import options
from jaxsod.data.catalogue import Catalogue
from jaxsod.evaluation.folders import score_folders
from jaxsod.evaluation.memory import Memory
from jaxsod.evaluation.methods import find_methods
from jaxsod.metrics import Scorecard
from jaxsod.parallel import core_count
from jaxsod.reports.folder import ReportFolder
from jaxsod.reports.rendering import Style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--maps",
        nargs="+",
        action="extend",
        required=True,
        metavar="[NAME=]DIR",
        help="for each method, its maps or a folder for each set; the first is the baseline",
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
    options.add_report_style(parser)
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
    folder, memory = (
        ReportFolder(arguments.out),
        Memory(arguments.out, Scorecard(arguments.metrics)),
    )
    catalogue = Catalogue(arguments.data_dir, arguments.salient, download=True, masks_suffice=True)
    sets = catalogue.open_each(arguments.masks)
    style = Style(arguments.metrics, arguments.significance, arguments.examples)
    style.check(sets)
    for pairs in sets:
        pairs.announce()
    found = find_methods(arguments.maps, sets, arguments.allow_missing, arguments.salient_in_maps)
    results = score_folders(found, sets, arguments.metrics, arguments.workers, memory)
    folder.add(results, None if arguments.no_report else style, [maps.method for maps in found])
