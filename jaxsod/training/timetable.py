"""How long a run is, when it validates, and how it updates its weights."""

import dataclasses
import math

import numpy as np
import optax

from jaxsod.config import Config
from jaxsod.training.optimizers import make_optimizer, make_schedule


@dataclasses.dataclass(frozen=True)
class Timetable:
    steps: int
    validate_every: int
    schedule: optax.Schedule
    optimizer: optax.GradientTransformation

    @classmethod
    def of(cls, config: Config, examples: int) -> Timetable:
        per_epoch = examples / config.batch_size
        steps = config.max_steps or math.ceil(config.epochs * per_epoch)
        settings = config.optimizer.for_fine_tuning() if config.init_from else config.optimizer
        validate_every = config.validate_every or math.ceil(per_epoch)
        return cls(
            steps,
            validate_every,
            make_schedule(settings, steps, np),
            make_optimizer(settings, steps),
        )

    def validates(self, step: int) -> bool:
        return step == self.steps or step % self.validate_every == 0
