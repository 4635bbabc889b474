"""The table that papers print: a row for each method, and a group of columns for each set."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from jaxsod.evaluation.results import Record
from jaxsod.metrics.metric import Metric, named
from jaxsod.metrics.summary import interval
from jaxsod.reports import tables
from jaxsod.reports.entries import Entries, Entry

USUAL = ("max_f_of_mean_pr", "mae", "s_measure", "max_e")
PLACES = 3  # that are marked

# Its key in scores.json, its header, and the unit in which it is shown.
_COSTS = (
    ("parameters", "Params (M)", 1e6),
    ("flops", "GFLOPs", 1e9),
    ("images_per_second", "Images/s", 1),
)


@dataclasses.dataclass(frozen=True)
class Score:
    value: float | None = None
    place: int | None = None  # from 1, if it is among the best
    is_clear_lead: bool = False  # its paired interval over the second excludes 0
    is_partial: bool = False  # it is of fewer images than another method's, and has no place

    @property
    def text(self) -> str:
        return "" if self.value is None else _rounded(self.value)


@dataclasses.dataclass(frozen=True)
class Group:
    dataset: str
    title: str
    scores: list[list[Score]]  # by method, then by metric


@dataclasses.dataclass(frozen=True)
class Comparison:
    methods: list[str]
    metrics: list[Metric]
    groups: list[Group]
    costs: dict[str, list[float | None]]  # by header, then by method

    def notes(self) -> list[str]:
        """What a caption should say of the marks."""
        scores = [score for group in self.groups for row in group.scores for score in row]
        notes = {
            "Best in bold, second underlined, third in italics.": lambda score: score.place,
            "† The paired 95% interval of the lead excludes 0.": lambda score: score.is_clear_lead,
            "* Of fewer images than the others, and not ranked.": lambda score: score.is_partial,
        }
        return [note for note, applies in notes.items() if any(map(applies, scores))]


def compare(entries: Entries, metrics: Sequence[str], significance: bool) -> Comparison:
    own = [name for name in tables.columns(entries.records()) if name not in tables.HEADLINE]
    chosen = [named(name) for name in dict.fromkeys(metrics or (*USUAL, *own))]
    groups = []
    for dataset in entries.datasets:
        found = [entries.get(method, dataset) for method in entries.methods]
        columns = [_column(found, metric, significance) for metric in chosen]
        rows = [list(row) for row in zip(*columns, strict=True)]
        groups.append(Group(dataset, entries.title(dataset), rows))

    def cost(key: str, unit: float) -> Callable[[str], float | None]:
        records = entries.records()
        return lambda method: next(
            (r[key] / unit for r in records if r["method"] == method and key in r), None
        )

    costs = {header: list(map(cost(key, unit), entries.methods)) for key, header, unit in _COSTS}
    known = {header: values for header, values in costs.items() if any(values)}
    return Comparison(entries.methods, chosen, groups, known)


def _column(found: list[Entry | None], metric: Metric, significance: bool) -> list[Score]:
    scored = [entry for entry in found if entry and metric.name in entry.record]
    most = max((entry.record["images"] for entry in scored), default=0)
    ranked = sorted(
        (entry for entry in scored if entry.record["images"] == most),
        key=lambda entry: entry.record[metric.name],
        reverse=metric.higher_is_better,
    )
    # Scores that print alike share a place.
    texts = [_rounded(entry.record[metric.name]) for entry in ranked]

    def score(entry: Entry | None) -> Score:
        record: Record = entry.record if entry else {}
        if metric.name not in record:
            return Score()
        value = record[metric.name]
        if record["images"] < most:
            return Score(value, is_partial=True)
        if len(ranked) < 2:
            return Score(value)
        place = texts.index(_rounded(value)) + 1
        leads = significance and entry is ranked[0] and _differ(ranked[0], ranked[1], metric.name)
        return Score(value, place if place <= PLACES else None, leads)

    return list(map(score, found))


def _differ(first: Entry, second: Entry, metric: str) -> bool:
    if not (first.exhibit and second.exhibit and first.exhibit["names"] == second.exhibit["names"]):
        return False
    gaps = np.subtract(first.exhibit["resampled"][metric], second.exhibit["resampled"][metric])
    low, high = interval(gaps)
    return low > 0 or high < 0


def _rounded(value: float) -> str:
    if abs(value) >= 10:
        return f"{value:.0f}"
    text = f"{value:.3f}"
    return text.replace("0.", ".", 1) if abs(float(text)) < 1 else text
