"""A training set in the cache, checked once and stored by the TFDS builder."""

import contextlib
import dataclasses
import io
import logging
import os
import shutil
from pathlib import Path
from typing import ClassVar

import tensorflow_datasets as tfds
from tqdm import tqdm

from jaxsod import images
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError
from jaxsod.files import build_once, cache_dir, condemn, digest
from jaxsod.tfds import SalientObjects

log = logging.getLogger(__name__)


class TrainingSquares(SalientObjects):
    """The same builder, for any set and at one size."""

    BUILDER_CONFIGS: ClassVar = []

    def __init__(self, pairs: PairSet, size: int, data_dir: Path) -> None:
        self._pairs, self.size, self._root = pairs, size, data_dir
        super().__init__(data_dir=data_dir)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """For worker processes. TFDS would call `__init__` with its own arguments."""
        return type(self), (self._pairs, self.size, self._root)

    def _splits(self) -> dict[str, PairSet]:
        return {"train": self._pairs}


class Records:
    """Random access to the pairs of a set, resized to squares. Prepares them if need be."""

    def __init__(self, pairs: PairSet, size: int) -> None:
        source = pairs.source
        parent = (
            cache_dir() / "records" / f"{digest(os.fsencode(source.folder.resolve()))}-{size}px"
        )
        whole = dataclasses.replace(pairs, names=list(source.masks))  # which all its splits share

        def fill(folder: Path) -> None:
            space = tqdm.format_sizeof(len(whole.names) * 4 * size**2, "B")
            log.info("Checking and preparing %s: up to %s in %s", pairs.name, space, parent)
            tfds.disable_progress_bar()
            try:
                with contextlib.redirect_stdout(io.StringIO()):  # TFDS prints of a download
                    TrainingSquares(whole, size, folder).download_and_prepare()
            except RuntimeError as error:  # how ArrayRecord reports a full disk
                raise UserError(f"Records could not be written in {parent}: {error}") from error
            for stale in parent.glob("[!.]*"):
                shutil.rmtree(stale, ignore_errors=True)

        content = digest(repr((source.fingerprint, source.salient)).encode())
        self._folder = build_once(parent / f"{content}-{SalientObjects.VERSION}", fill)
        self._records = TrainingSquares(whole, size, self._folder).as_data_source("train")
        self._positions = [source.positions[name] for name in pairs.names]

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: int) -> tuple[images.Rgb, images.Grey]:
        position = self._positions[index]
        try:
            record = self._records[position]
        except (RuntimeError, IndexError) as error:  # a checksum fails, or the shard is gone
            condemn(self._folder)
            raise UserError(
                f"The records in {self._folder} were damaged ({error}). Run the command again: it "
                "will prepare them anew."
            ) from error
        return record["image"], record["mask"]
