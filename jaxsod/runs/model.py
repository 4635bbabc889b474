"""A trained model, wherever it came from."""

import dataclasses
from pathlib import Path
from typing import get_args

from jaxsod.config import ModelConfig, Stage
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
    later: dict[Stage, TrainedModel] = dataclasses.field(default_factory=dict)  # which refine

    def shares_trunk(self, other: TrainedModel) -> bool:
        both_frozen = self.config.has_frozen_trunk and other.config.has_frozen_trunk
        return both_frozen and self.config.encoder == other.config.encoder

    def stages(self) -> dict[Stage, TrainedModel]:
        return {self.config.stage: dataclasses.replace(self, later={}), **self.later}


def joined(stages: dict[Stage, TrainedModel]) -> TrainedModel:
    later: dict[Stage, TrainedModel] = {
        name: stages[name] for name in get_args(Stage)[1:] if name in stages
    }
    return dataclasses.replace(stages["first"], later=later)
