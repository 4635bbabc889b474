"""A trained model, wherever it came from."""

import dataclasses
from pathlib import Path

from jaxsod.config import ModelConfig
from jaxsod.data.overlap import Seen
from jaxsod.models import Variables


@dataclasses.dataclass(frozen=True)
class TrainedModel:
    name: str
    config: ModelConfig
    size: int  # of the square that the network sees
    variables: Variables
    step: int
    trained_on: Seen = dataclasses.field(default_factory=Seen)
    test_sets: tuple[str, ...] = ()
    data_dir: Path | None = None  # where its run found the benchmarks
    salient: str | None = None  # what the masks of its own test sets mean
