"""A grid with a row for each of a few images: the photo, the truth, and every method's map."""

import contextlib
import itertools
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from jaxsod import images
from jaxsod.errors import UserError
from jaxsod.images.pixels import Pixels
from jaxsod.reports.entries import Entries, Entry
from jaxsod.reports.escaping import printable
from jaxsod.reports.plots import figure_files

_ROWS = 6  # unless the images are named
_CELL_INCHES, _CELL_PIXELS, _GAP = 1.3, 256, 0.04

Choice = tuple[str, str]  # a set, and an image of it


def draw_examples(entries: Entries, names: Sequence[str]) -> dict[str, bytes]:
    """Of the sets in this command, since only their photos and masks are at hand."""
    datasets = [name for name in entries.datasets if any(e.result for e in entries.of(name))]
    if names:
        choices = [(d, name) for name in names for d in datasets if _scorer_of(entries, (d, name))]
    else:
        ranked = itertools.zip_longest(*(_most_disputed(entries, dataset) for dataset in datasets))
        choices = list(filter(None, itertools.chain(*ranked)))[:_ROWS]
    rows = [_row(entries, choice) for choice in choices]
    return figure_files("examples", lambda: _figure(entries, choices, rows)) if rows else {}


def _most_disputed(entries: Entries, dataset: str) -> list[Choice]:
    """By the spread of the methods' S-measures, and then by the lowest."""
    by_method = [
        dict(zip(exhibit["names"], exhibit["per_image"]["s_measure"], strict=True))
        for _, exhibit in entries.shown(dataset)
    ]

    def dispute(name: str) -> tuple[float, float]:
        scores = [scores[name] for scores in by_method if name in scores]
        return max(scores) - min(scores), -min(scores)

    names = dict.fromkeys(n for e in entries.of(dataset) if e.result for n in e.result.names)
    return [(dataset, name) for name in sorted(names, key=dispute, reverse=True)[:_ROWS]]


def _scorer_of(entries: Entries, choice: Choice) -> Entry | None:
    return next(
        (e for e in entries.of(choice[0]) if e.result and choice[1] in e.result.names), None
    )


def _row(entries: Entries, choice: Choice) -> list[Pixels | None]:
    dataset, name = choice
    entry = _scorer_of(entries, choice)
    assert entry and entry.result
    photo, mask, _ = entry.result.pictures(entry.result.names.index(name))
    size = max(round(_CELL_PIXELS * len(mask) / mask.shape[1]), 1), _CELL_PIXELS

    def small(pixels: Pixels | None) -> Pixels | None:
        return None if pixels is None else images.resize(pixels, *size)

    maps = (_map(entries.get(method, dataset), name) for method in entries.methods)
    return [small(photo), small((mask > 128) * np.uint8(255)), *map(small, maps)]


def _map(entry: Entry | None, name: str) -> Pixels | None:
    if entry and entry.result and name in entry.result.names:
        return entry.result.pictures(entry.result.names.index(name))[2]
    if entry and entry.exhibit and entry.exhibit["files"] and name in entry.exhibit["names"]:
        with contextlib.suppress(UserError):  # an earlier command's maps may have moved
            saliency = images.read_map(
                Path(entry.exhibit["files"][entry.exhibit["names"].index(name)])
            )
            return ~saliency if entry.record.get("inverted") else saliency
    return None


def _figure(entries: Entries, choices: list[Choice], rows: list[list[Pixels | None]]) -> Figure:
    titles = ["Image", "Ground truth", *entries.methods]
    columns = [i for i in range(len(titles)) if any(row[i] is not None for row in rows)]
    heights = [np.clip(np.shape(row[1])[0] / _CELL_PIXELS, 0.5, 1.5) for row in rows]  # type: ignore[arg-type]
    left, top = 0.3, 0.32  # for the labels, in cells
    width, height = left + len(columns) * (1 + _GAP), top + sum(heights) + _GAP * len(rows)
    figure, y = Figure(figsize=(_CELL_INCHES * width, _CELL_INCHES * height)), height - top

    def label(x: float, y: float, text: str, letters: int, **style: object) -> None:
        lines = textwrap.wrap(printable(text), letters, max_lines=3, placeholder="…")
        figure.text(x / width, y / height, "\n".join(lines), **style)  # type: ignore[arg-type]

    for place, column in enumerate(columns):
        label(
            left + place * (1 + _GAP) + 0.5,
            y + 0.03,
            titles[column],
            18,
            ha="center",
            va="bottom",
            size=8,
        )
    for (dataset, name), row, tall in zip(choices, rows, heights, strict=True):
        y -= tall
        style = {"rotation": 90, "ha": "center", "va": "center", "size": 6, "color": "0.3"}
        label(left / 2, y + tall / 2, f"{dataset}: {name}", int(24 * tall), **style)
        for place, column in enumerate(columns):
            x = left + place * (1 + _GAP)
            axes = figure.add_axes((x / width, y / height, 1 / width, tall / height))
            axes.set_axis_off()
            if (pixels := row[column]) is None:
                axes.text(0.5, 0.5, "–", ha="center", va="center")
            else:
                axes.imshow(pixels, cmap="gray", vmin=0, vmax=255, interpolation="none")
        y -= _GAP
    return figure
