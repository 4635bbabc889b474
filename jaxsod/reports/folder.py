"""The report folder, in which the results of `score` and `evaluate` accumulate."""

import contextlib
import dataclasses
import itertools
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxsod import images
from jaxsod.data.catalogue import short_name
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, listing
from jaxsod.evaluation.results import Record, Result
from jaxsod.files import check_writable, digest, write_text
from jaxsod.outputs import OutputFolder
from jaxsod.reports import exhibits, tables
from jaxsod.reports.entries import Entries, Entry
from jaxsod.reports.rendering import Style, render

_FILES = (
    *("per_image.csv", "table.md", "table.tex", "report.html"),
    *(f"{curve}_curve.{kind}" for curve in ("pr", "f", "e") for kind in ("png", "pdf")),
)
_MOST_PRINTED = 40  # rows of differences. The page and scores.json have them all

log = logging.getLogger(__name__)


class ReportFolder:
    """A result replaces only an earlier one of the same method, set and source."""

    def __init__(self, path: Path) -> None:
        """Refuses now what could not be saved after the work."""
        check_writable(path)
        self.path = path
        self._scores, self._files = path / "scores.json", OutputFolder(path)
        self._claimed: set[str] = set()
        if any("source" not in record for record in self._records()):
            self._files.adopt(_FILES, last="report.html")

    def add(
        self, results: Sequence[Result], style: Style | None, methods: Sequence[str] = ()
    ) -> None:
        """Prints their table and updates scores.json, and with a `style` everything else.

        `methods` gives the order of the rows, if that is not the order of the results.
        """
        with self._locked():
            earlier = self._records()
            results = [dataclasses.replace(r, method=_free_name(r, earlier)) for r in results]
            new = [result.record(results) for result in results]
            replaced = {(record["method"], record["dataset"]) for record in new}
            kept = [r for r in earlier if (r["method"], r["dataset"]) not in replaced]
            write_text(self._scores, json.dumps(new + kept, indent=2) + "\n")

            log.info("\n%s\n", tables.as_text(tables.score_table(new)))
            if 0 < len((differences := tables.difference_table(new)).rows) <= _MOST_PRINTED:
                log.info("%s\n", tables.as_text(differences))
                log.info("* marks the best score, and a difference whose interval excludes 0.")
            log.info("Scores: %s%s", self._scores, f", with {len(kept)} from before" * bool(kept))
            if style:
                self._render(
                    [*zip(new, results, strict=True), *((r, None) for r in kept)], style, methods
                )
            elif (self.path / "report.html").exists():
                log.warning("The other files in %s are from an earlier report.", self.path)

    def maps_folder(
        self, method: str, source: str, pairs: PairSet, dataset: str, alone: bool
    ) -> str:
        """Where a model's maps of a set go: where they were, or else where no others are."""
        taken = set(self._claimed)
        candidates = []
        for record in self._records():
            if "maps" in record and (record.get("source"), record["dataset"]) == (source, dataset):
                candidates.append(record["maps"])
            elif "maps" in record:
                taken.add(record["maps"])
        method, name = (re.sub(r"[:/\\]", "-", part) for part in (method, short_name(pairs.name)))
        candidates += [f"maps/{name}"] * alone + [f"maps/{method}/{name}"]
        numbered = (f"maps/{method}/{name}-{n}" for n in itertools.count(2))
        folder = next(f for f in itertools.chain(candidates, numbered) if f not in taken)
        self._claimed.add(folder)
        files = [f"{folder}/{name}.png" for name in pairs.names]
        if theirs := [self.path / file for file in files if not self._files.is_free(file)]:
            raise UserError(
                "The maps would replace these files, which are not as jaxsod wrote them. Move "
                f"them, or give another --out:{listing(theirs, most=5)}"
            )
        return folder

    @contextlib.contextmanager
    def saving_maps(self, folder: str) -> Iterator[Callable[[str, images.Grey], None]]:
        """Yields a function that saves one. Afterwards, none of an earlier run is among them."""
        saved = set()

        def save(name: str, saliency: images.Grey) -> None:
            self._files.write(f"{folder}/{name}.png", images.encode(saliency))
            saved.add(f"{name}.png")

        yield save
        self._files.remove_stale(folder, keep=saved)

    def _records(self) -> list[Record]:
        if not self._scores.exists():
            return []
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            records = json.loads(self._scores.read_bytes())
            keys = {"method", "dataset", "images", "full_size", "intervals", *tables.HEADLINE}
            if isinstance(records, list) and all(record.keys() >= keys for record in records):
                return records
        raise UserError(
            f"{self._scores} is damaged, or was not written by jaxsod. Move it, or give another "
            "--out."
        )

    def _render(
        self, results: list[tuple[Record, Result | None]], style: Style, methods: Sequence[str]
    ) -> None:
        entries, files = [], set()
        for record, result in results:
            files.add(file := self._exhibit_file(record))
            if result:
                write_text(file, json.dumps(exhibits.of(result)))
            entries.append(
                Entry(record, json.loads(file.read_bytes()) if file.exists() else None, result)
            )
        for stale in set((self._files.private / "exhibits").iterdir()) - files:
            stale.unlink()
        ordered = Entries(
            entries, self._order("method", entries, methods), self._order("dataset", entries)
        )
        for name, content in render(ordered, style):
            written = self._files.write(name, content)
        log.info("Report, with the table, curves and pictures: %s", written)

    def _order(self, key: str, entries: list[Entry], given: Sequence[str] = ()) -> list[str]:
        """That of this command if it names them all. Otherwise, its additions come last."""
        file = self._files.private / f"{key}s.json"
        earlier = json.loads(file.read_bytes()) if file.exists() else []
        named = list(dict.fromkeys(entry.record[key] for entry in entries if entry.result))
        named = list(dict.fromkeys(name for name in (*given, *named) if name in named))
        others = [entry.record[key] for entry in entries if entry.record[key] not in named]
        order = [name for name in dict.fromkeys(earlier + others + named) if name in others + named]
        write_text(file, json.dumps(order if others else named))
        return order if others else named

    def _exhibit_file(self, record: Record) -> Path:
        """Named by the record's content, so that it is never shown beside other scores."""
        name = digest(json.dumps(record, sort_keys=True).encode())
        return self._files.private / "exhibits" / f"{name}.json"

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Two commands may finish at once."""
        import filelock  # slow to import

        lock = self.path / ".scores.lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock):
            try:
                yield
            finally:
                with contextlib.suppress(OSError):  # Windows keeps it until it is released
                    lock.unlink()


def _free_name(result: Result, earlier: list[Record]) -> str:
    """The method's name, with a number if another of that name has a result on this set."""
    source, rivals = result.details["source"], set()
    for record in earlier:
        if record["dataset"] == result.dataset and record.get("source", source) != source:
            rivals.add(record["method"])
    numbered = (f"{result.method} ({n})" for n in itertools.count(2))
    return next(name for name in itertools.chain([result.method], numbered) if name not in rivals)
