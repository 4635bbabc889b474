"""From a config and a run folder to everything that the loop needs."""

import dataclasses
import math
from pathlib import Path

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsod import registry
from jaxsod.config import Config, Stage
from jaxsod.data.overlap import Seen
from jaxsod.errors import UserError
from jaxsod.metrics.metric import Metric
from jaxsod.models import Variables, frozen_variables, split_frozen
from jaxsod.runs import exported
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.folder import DataRecord, RunFolder
from jaxsod.runs.loading import other_stages
from jaxsod.runs.model import TrainedModel
from jaxsod.training import losses, start
from jaxsod.training.inputs.datasets import RunData, open_run_data
from jaxsod.training.inputs.examples import Examples
from jaxsod.training.inputs.feature_cache import FeatureCache, uses_cache
from jaxsod.training.step import TrainState, make_mesh
from jaxsod.training.timetable import Timetable


@dataclasses.dataclass
class Setup:
    config: Config
    folder: RunFolder
    data: RunData
    examples: Examples
    timetable: Timetable
    mesh: Mesh
    state: TrainState
    frozen: Variables
    others: dict[Stage, TrainedModel]  # the model's stages that this run leaves as they are
    features: FeatureCache | None = None


def check(config: Config) -> None:
    """Refuses, before any data is read, what only the devices and the registry can show."""
    if config.batch_size % (multiple := jax.device_count() * config.accumulate):
        raise UserError(
            f"batch_size {config.batch_size} does not divide among {jax.device_count()} devices "
            f"and {config.accumulate} passes. Use a multiple of {multiple}, such as "
            f"--config.batch_size={math.ceil(config.batch_size / multiple) * multiple}."
        )
    losses.mixture(config.loss)
    deciding_metric(config)
    uses_cache(config)


def deciding_metric(config: Config) -> Metric | None:
    """The one that chooses the best checkpoint, if the validation loss does not."""
    return None if config.keep in ("last", "best", "loss") else registry.metrics[config.keep]


def prepare(config: Config, folder: RunFolder, data_dir: Path | None) -> Setup:
    earlier = folder.data() if folder.saved_steps() else None  # only a run that resumes has one
    if earlier and earlier.data_dir and data_dir is None:
        data_dir = Path(earlier.data_dir)
    data = open_run_data(config.data, data_dir)
    if earlier:
        folder.check_same_files(data.fingerprint)
    examples = Examples(data.train, config.data, config.model.stage)
    timetable, mesh = Timetable.of(config, len(examples)), make_mesh()

    replicated = NamedSharding(mesh, PartitionSpec())
    if earlier:
        checkpoints, seen = Checkpoints(folder.checkpoints), earlier.seen()
        frozen, step = frozen_variables(config.model), checkpoints.latest() or 0
        state = start.restored_state(config, timetable.optimizer, checkpoints, step, replicated)
        others = other_stages(folder)
    else:
        variables, others, seen = start.first_model(config)
        variables, frozen = split_frozen(variables)
        create = jax.jit(lambda v: start.first_state(config, timetable.optimizer, v))
        state = start.replicate(create(variables), replicated)

    setup = Setup(config, folder, data, examples, timetable, mesh, state, frozen, others)
    if uses_cache(config) and int(state.step) < timetable.steps:
        setup.features = FeatureCache(config, frozen, examples)
    else:
        setup.state = state.replace(variables=state.variables | start.replicate(frozen, replicated))
    if jax.process_index() == 0:
        if not earlier:
            exported.replace_stages(others, folder.stages)
        _record(setup, data_dir, seen)
    return setup


def _record(setup: Setup, data_dir: Path | None, seen_before: Seen) -> None:
    record = DataRecord(
        data_dir=str(data_dir.resolve()) if data_dir else None,
        working_dir=str(Path.cwd()),
        train=setup.data.label,
        fingerprint=setup.data.fingerprint,
        trained_on=[],
    )
    setup.folder.write(setup.config, record.having_seen(seen_before | setup.data.seen))
