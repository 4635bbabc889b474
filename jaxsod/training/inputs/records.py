"""The TFDS builder, which checks a set once and stores it as ArrayRecord files."""

import contextlib
import functools
import io
import itertools
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from jaxsod import images
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, raise_for_files
from jaxsod.files import build_once, cache_dir, condemn, digest
from jaxsod.parallel import progress, thread_map

_SHARD_PIXELS = 2**23

log = logging.getLogger(__name__)


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for this set in Google's cloud, sending its name there."""


class SalientObjects(tfds.core.ShardBasedBuilder):
    """Photos and their masks, from a row of the benchmark table or from a user's folder.

    Both are stored as the pixels of a `size`×`size` square, so that no epoch decodes or resizes.
    """

    VERSION = tfds.core.Version("2.1.0")  # raise it when the same files would give other records

    def __init__(self, pairs: PairSet, size: int, data_dir: Path) -> None:
        self._name, self._source, self._size = pairs.name, pairs.source, size
        super().__init__(data_dir=data_dir, file_format="array_record")

    def _info(self) -> tfds.core.DatasetInfo:
        benchmark, square = self._source.benchmark, (self._size, self._size)
        pixels = functools.partial(tfds.features.Tensor, dtype=np.uint8, encoding="bytes")
        return _LocalInfo(
            builder=self,
            description=f"{benchmark.title} ({benchmark.authors})" if benchmark else "Image pairs",
            features=tfds.features.FeaturesDict(
                {
                    "name": tfds.features.Text(),
                    "image": pixels(shape=(*square, 3)),
                    "mask": pixels(shape=square),
                }
            ),
            supervised_keys=("image", "mask"),
            disable_shuffling=True,  # so that record i is pair i
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, Any]:
        # TFDS holds a shard in memory while it writes it, and a reader keeps every shard open.
        count, examples = len(self._source.masks), self._examples()
        size = max(_SHARD_PIXELS // self._size**2, count // 200, 1)
        bounded = [lambda: itertools.islice(examples, size)] * ((count - 1) // size)
        return {"pairs": [*bounded, lambda: examples]}

    def _examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        pairs, problems = list(self._source.masks), []
        examples = thread_map(self._example, pairs)
        for index, example in enumerate(progress(examples, f"Preparing {self._name}", len(pairs))):
            if isinstance(example, str):
                problems.append(example)
            else:
                yield index, example
        raise_for_files(problems)

    def _example(self, name: str) -> dict[str, Any] | str:
        try:
            photo, mask = self._source.read(name)
        except UserError as error:
            return str(error)
        return {
            "name": os.fsencode(name),
            "image": images.resize(photo.visible(), self._size, self._size),
            "mask": images.resize(mask, self._size, self._size),
        }


class Records:
    """Random access to the pairs of a set, resized to squares. Prepares them if need be."""

    def __init__(self, pairs: PairSet, size: int) -> None:
        origin = digest(os.fsencode(pairs.source.folder.resolve()))
        parent = cache_dir() / "records" / f"{origin}-{size}px"

        def fill(folder: Path) -> None:
            gigabytes = len(pairs.source.masks) * 4 * size**2 / 1e9
            log.info(
                "Checking and preparing %s: up to %.1f GB in %s", pairs.name, gigabytes, parent
            )
            tfds.disable_progress_bar()
            offline = tfds.download.DownloadConfig(try_download_gcs=False)
            builder = SalientObjects(pairs, size, folder)
            try:
                with contextlib.redirect_stdout(io.StringIO()):  # TFDS prints of a download
                    builder.download_and_prepare(download_config=offline)
            except RuntimeError as error:  # how ArrayRecord reports a full disk
                raise UserError(f"Records could not be written in {parent}: {error}") from error
            for stale in parent.glob("[!.]*"):
                shutil.rmtree(stale, ignore_errors=True)

        content = digest(repr((pairs.source.fingerprint, pairs.source.salient)).encode())
        self._folder = build_once(parent / f"{content}-{SalientObjects.VERSION}", fill)
        self._records = SalientObjects(pairs, size, self._folder).as_data_source("pairs")
        self._positions = [pairs.source.positions[name] for name in pairs.names]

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
