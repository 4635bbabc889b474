"""Options that several commands share."""

import argparse
import os
from pathlib import Path


def folder(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return path


def out_folder(text: str) -> Path:
    """Checked now, so that no work is done whose result cannot be saved."""
    path = Path(text).expanduser()
    nearest = next(p for p in (path, *path.absolute().parents) if p.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise argparse.ArgumentTypeError(f"{nearest} is not a folder that you can write to")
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


def add_no_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-report", action="store_true", help="write only scores.json")


def add_model(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--model",
        required=default is None,
        help="a run folder, an exported folder or a built-in model's name"
        + (f" (default: {default})" if default else ""),
    )
    parser.add_argument(
        "--encoder-weights",
        metavar="FILE",
        help="a frozen encoder's safetensors file, in place of its download",
    )
