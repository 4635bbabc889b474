"""The TFDS builder `salient_objects`, with a config for each benchmark. It needs no TensorFlow.

import jaxsod.tfds
source = tfds.data_source("salient_objects/ecssd", split="test")
"""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from jaxsod import images
from jaxsod.data.benchmarks import BENCHMARKS
from jaxsod.data.catalogue import Catalogue, data_folder
from jaxsod.data.sets import PairSet
from jaxsod.errors import UserError, raise_for_files
from jaxsod.parallel import progress, thread_map

_SHARD_BYTES = 2**25

Examples = Iterator[tuple[int, dict[str, Any]]]


class SalientObjects(tfds.core.ShardBasedBuilder):
    """Photos, and masks in which 255 is salient, read as jaxsod's commands read them.

    A benchmark is looked for in the download config's `manual_dir` or else in $JAXSOD_DATA, and is
    otherwise downloaded.
    """

    VERSION = tfds.core.Version("3.0.0")  # raise it when the same files would give other records
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name=key, description=f"{benchmark.title} ({benchmark.authors})")
        for key, benchmark in BENCHMARKS.items()
    ]

    size: int | None = None  # if set, pairs are stored as the pixels of such squares

    def __init__(self, *, file_format: Any = None, **options: Any) -> None:
        super().__init__(file_format=file_format or "array_record", **options)

    def download_and_prepare(self, *, download_config: Any = None, **options: Any) -> None:
        config = download_config or tfds.download.DownloadConfig()
        self._manual_dir = config.manual_dir
        offline = dataclasses.replace(config, try_download_gcs=False)
        super().download_and_prepare(download_config=offline, **options)

    def _info(self) -> tfds.core.DatasetInfo:
        if size := self.size:  # so that no epoch decodes or resizes
            pixels = functools.partial(tfds.features.Tensor, dtype=np.uint8, encoding="bytes")
            image, mask = pixels(shape=(size, size, 3)), pixels(shape=(size, size))
        else:
            image, mask = _ImageFile(shape=(None, None, 3)), _ImageFile(shape=(None, None, 1))
        features = {"name": tfds.features.Text(), "image": image, "mask": mask}
        return _LocalInfo(
            builder=self,
            description="Photos, and masks of their salient objects.",
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "mask"),
            disable_shuffling=True,  # so that record i is pair i
        )

    def _shard_iterators_per_split(
        self, dl_manager: Any
    ) -> dict[str, list[Callable[[], Examples]]]:
        return {split: self._shards(pairs) for split, pairs in self._splits().items()}

    def _splits(self) -> dict[str, PairSet]:
        key = self.builder_config.name
        catalogue = Catalogue(data_folder(self._manual_dir), download=True)
        if BENCHMARKS[key].train_size:
            return {split: catalogue.open(f"{key}:{split}") for split in ("train", "test")}
        return {"train" if BENCHMARKS[key].for_training else "test": catalogue.open(key)}

    def _shards(self, pairs: PairSet) -> list[Callable[[], Examples]]:
        # TFDS holds a shard in memory while it writes it, and a reader keeps every shard open.
        side, count, examples = self.size, len(pairs.names), self._examples(pairs)
        each = 4 * side**2 if side else pairs.source.photos[pairs.names[0]].stat().st_size
        size = max(_SHARD_BYTES // max(each, 1), count // 200, 1)
        return [
            *[lambda: itertools.islice(examples, size)] * ((count - 1) // size),
            lambda: examples,
        ]

    def _examples(self, pairs: PairSet) -> Examples:
        examples, problems = thread_map(functools.partial(self._example, pairs), pairs.names), []
        shown = progress(examples, f"Preparing {pairs.name}", len(pairs.names))
        for index, example in enumerate(shown):
            if isinstance(example, str):
                problems.append(example)
            else:
                yield index, example
        raise_for_files(problems)

    def _example(self, pairs: PairSet, name: str) -> dict[str, Any] | str:
        try:
            photo, mask = pairs.source.read(name)
        except UserError as error:
            return str(error)
        stored: tuple[Any, Any]
        if size := self.size:
            stored = images.resize(photo.visible(), size, size), images.resize(mask, size, size)
        else:
            mask = images.resize(mask, *photo.pixels.shape[:2])
            stored = Path(pairs.source.photos[name]).read_bytes(), images.encode(mask)
        return {"name": os.fsencode(name), "image": stored[0], "mask": stored[1]}


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for this set in Google's cloud, sending its name there."""


class _ImageFile(tfds.features.Image):
    """TFDS's own decoder ignores EXIF and the declared channels. A mask is [height, width]."""

    def encode_example(self, content: bytes) -> bytes:
        return content

    def decode_example_np(self, content: bytes) -> np.ndarray:
        if self.shape[-1] == 1:
            return images.read_map(bytes(content))
        return images.read_photo(bytes(content)).visible()
