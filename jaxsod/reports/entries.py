"""A report's results, by method and by set."""

import dataclasses
from collections.abc import Iterator, Sequence

from jaxsod.data import benchmarks
from jaxsod.data.sets import count_label
from jaxsod.evaluation.results import Record, Result
from jaxsod.reports import escaping
from jaxsod.reports.exhibits import Exhibit


@dataclasses.dataclass(frozen=True)
class Entry:
    record: Record
    exhibit: Exhibit | None  # one that was added with no report has none
    result: Result | None = None  # only those of this command have one


class Entries:
    def __init__(self, entries: Sequence[Entry], methods: list[str], datasets: list[str]) -> None:
        """`methods` and `datasets` give the order in which they are shown."""
        self._entries = {(e.record["method"], e.record["dataset"]): e for e in entries}
        self.methods, self.datasets = methods, datasets

    def get(self, method: str, dataset: str) -> Entry | None:
        return self._entries.get((method, dataset))

    def of(self, dataset: str) -> list[Entry]:
        return [entry for method in self.methods if (entry := self.get(method, dataset))]

    def records(self) -> list[Record]:
        return [entry.record for dataset in self.datasets for entry in self.of(dataset)]

    def shown(self, dataset: str | None = None) -> list[tuple[Record, Exhibit]]:
        """Those that have curves and pictures, on one set or on all."""
        entries = (
            entry for name in ([dataset] if dataset else self.datasets) for entry in self.of(name)
        )
        return [(entry.record, entry.exhibit) for entry in entries if entry.exhibit]

    def title(self, dataset: str) -> str:
        """As papers spell it, and with its count if no method was scored on all of it."""
        title = (
            benchmarks.BENCHMARKS[dataset].title if dataset in benchmarks.BENCHMARKS else dataset
        )
        fullest = max((entry.record for entry in self.of(dataset)), key=lambda r: r["images"])
        count = count_label(fullest["images"], fullest["full_size"])
        return f"{title} ({count})" if fullest["images"] < fullest["full_size"] else title

    def per_image_csv(self) -> str:
        metrics = list(
            dict.fromkeys(m for _, exhibit in self.shown() for m in exhibit["per_image"])
        )

        def rows() -> Iterator[list[object]]:
            yield ["method", "dataset", "image", *metrics]
            for record, exhibit in self.shown():
                scores = [exhibit["per_image"].get(metric) for metric in metrics]
                for i, name in enumerate(exhibit["names"]):
                    yield [record["method"], record["dataset"], name, *(s and s[i] for s in scores)]

        return escaping.csv_text(rows())

    def curves_csv(self) -> str:
        names = list(dict.fromkeys(c for _, exhibit in self.shown() for c in exhibit["curves"]))
        rows: list[list[object]] = [["method", "dataset", "threshold", *names]]
        for record, exhibit in self.shown():
            curves = [exhibit["curves"].get(name) for name in names]
            labels = record["method"], record["dataset"]
            rows += [[*labels, t, *(c and round(c[t], 8) for c in curves)] for t in range(256)]
        return escaping.csv_text(rows)
