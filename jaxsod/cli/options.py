"""Options that several commands share."""

import argparse
import os
from pathlib import Path
from typing import Any

from jaxsod.errors import UserError
from jaxsod.files import check_writable


class Once(argparse.Action):
    """Stores a value. argparse's own action would drop the first of two without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, value: Any, option: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{option} is given twice, and takes only one value")
        setattr(namespace, self.dest, value)


def folder(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return path


def out_folder(text: str) -> Path:
    """Checked now, so that no work is done whose result cannot be saved."""
    path = Path(text).expanduser()
    try:
        check_writable(path)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return path


def positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir",
        type=folder,
        default=os.environ.get("JAXSOD_DATA") or None,
        metavar="DIR",
        help="where to look for benchmarks (default: $JAXSOD_DATA); it may be read-only",
    )


def add_salient(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--salient",
        metavar="WHAT",
        help="which pixels of your masks are the object: white, black, alpha, a level such as 1, "
        "levels such as 1-254, or a colour (default: as the masks show)",
    )


def add_report_style(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metrics",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="the table's columns; those that are computed only on request are added to the scores",
    )
    parser.add_argument(
        "--significance",
        action="store_true",
        help="in the table, mark each lead whose paired interval excludes 0",
    )
    parser.add_argument(
        "--examples",
        nargs="+",
        action="extend",
        default=[],
        metavar="IMAGE",
        help="the images of the grid, by name (default: those on which the methods differ most)",
    )


def add_refine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="redraw the edges at the photo's resolution (default: if the model has a refiner)",
    )


def add_no_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-report", action="store_true", help="write only scores.json")


def add_model(parser: argparse.ArgumentParser, default: str | None, several: bool = False) -> None:
    repeated: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    parser.add_argument(
        "--model",
        **repeated,
        required=default is None,
        help="a run folder, an exported folder or a built-in model's name"
        + (f" (default: {default})" if default else ""),
    )
    parser.add_argument(
        "--encoder-weights",
        metavar="FILE",
        help="a frozen encoder's safetensors file, in place of its download",
    )
