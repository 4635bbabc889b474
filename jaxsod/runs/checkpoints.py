"""Orbax checkpoints: the latest, and the one that validated best."""

import asyncio
import contextlib
import glob
import json
import logging
import shutil
import tempfile
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.experimental import multihost_utils
from orbax.checkpoint._src import asyncio_utils

from jaxsod.errors import UserError
from jaxsod.files import write_text

Items = dict[str, Any]  # pytrees, by name

_UNFINISHED = "unfinished-"
_METRICS = "metrics/metrics"


class Checkpoints:
    """A step appears only once it has been read back. Only then is the one before removed.

    On several hosts, all of them save together, and the first does the rest.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def latest(self) -> int | None:
        return max(self._steps(), default=None)

    def best(self) -> int | None:
        penalties = {}
        for step in self._steps():
            with contextlib.suppress(FileNotFoundError):  # it was not validated
                metrics = json.loads((self._folder / str(step) / _METRICS).read_bytes())
                (penalties[step],) = metrics.values()  # format 1 named it "validation_loss"
        return min(penalties, key=lambda step: (penalties[step], -step), default=None)

    def save(self, step: int, items: Items, penalty: float | None) -> None:
        """`penalty` is lowest for the best step, and None for one that was not validated."""
        parts: Items = {name: ocp.args.StandardSave(tree) for name, tree in items.items()}
        draft = f"{_UNFINISHED}{step}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._orbax() as (checkpointer, folder):
                checkpointer.save(folder / draft, ocp.args.Composite(**parts), force=True)
            self._check(draft, items)
            if penalty is not None and jax.process_index() == 0:
                metrics = json.dumps({"penalty": penalty})
                write_text(self._folder / draft / _METRICS, metrics)
        except Exception as error:  # Orbax raises a bare Exception for some failures
            self.tidy()
            raise UserError(
                f"Step {step} could not be saved in {self._folder}; earlier checkpoints are "
                f"intact. If the disk is full, free some space and run the command again. "
                f"({str(error)[:300]})"
            ) from error
        multihost_utils.sync_global_devices("checked")
        if jax.process_index() == 0:
            (self._folder / draft).rename(self._folder / str(step))
        self.tidy()

    def tidy(self) -> None:
        """Removes the steps that are no longer needed, and what a killed run left half written."""
        if jax.process_index() == 0:
            for step in set(self._steps()) - {self.latest(), self.best()}:
                # A reader finds a step whole or not at all.
                (self._folder / str(step)).rename(self._folder / f"{_UNFINISHED}old-{step}")
            for pattern in (f"{_UNFINISHED}*", "*.orbax-checkpoint-tmp*"):
                for leftover in self._folder.glob(pattern):
                    shutil.rmtree(leftover, ignore_errors=True)

    def restore(self, step: int, like: Items) -> Items:
        """`like` holds each item's shapes and shardings."""
        try:
            return self._read(str(step), like)
        except Exception as error:
            raise UserError(
                f"The checkpoint {self._folder / str(step)} is damaged, or belongs to another "
                f"network. ({str(error)[:300]})"
            ) from error

    def restore_kept(self, best: bool, like: Items) -> tuple[int, Items]:
        """The best or the latest step, even while a run goes on replacing them."""
        while True:
            step = (best and self.best()) or self.latest() or 0
            try:
                return step, self.restore(step, like)
            except UserError:
                if step in self._steps() or not self._steps():
                    raise

    def _steps(self) -> list[int]:
        return [int(path.name) for path in self._folder.glob("*") if path.name.isdigit()]

    def _check(self, name: str, items: Items) -> None:
        for item, tree in items.items():  # one at a time, to hold less
            read = self._read(name, {item: tree})[item]
            for ours, theirs in zip(jax.tree.leaves(tree), jax.tree.leaves(read), strict=True):
                if not np.array_equal(ours, theirs):
                    raise ValueError(f"Its {item} read back differently.")

    def _read(self, name: str, like: Items) -> Items:
        parts = {item: ocp.args.StandardRestore(tree) for item, tree in like.items()}
        with self._orbax() as (checkpointer, folder):
            return dict(checkpointer.restore(folder / name, ocp.args.Composite(**parts)))

    @contextlib.contextmanager
    def _orbax(self) -> Iterator[tuple[ocp.Checkpointer, Path]]:
        """A checkpointer, and a path to the folder that it can use."""
        folder = self._folder.resolve()
        with contextlib.ExitStack() as stack:
            if glob.has_magic(str(folder)):  # Orbax would search it as a pattern, and find nothing
                link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "checkpoints")
                link.symlink_to(folder, target_is_directory=True)
                folder = link
            stack.enter_context(mock.patch.object(asyncio_utils, "run_sync", _run_to_the_end))
            logging.getLogger("absl").addFilter(_has_no_traceback)
            stack.callback(logging.getLogger("absl").removeFilter, _has_no_traceback)
            yield stack.enter_context(ocp.Checkpointer(ocp.CompositeCheckpointHandler())), folder


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Orbax's threads log each error that they also raise. Its warnings still show."""
    return not record.exc_info


_run_sync = asyncio_utils.run_sync


def _run_to_the_end(work: Coroutine[Any, Any, Any]) -> Any:
    """When one write fails, Orbax closes its loop on the others, which then go on unseen."""

    async def finishing() -> Any:
        try:
            return await work
        except Exception:
            if others := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait_for(asyncio.gather(*others, return_exceptions=True), 60)
            raise

    return _run_sync(finishing())
