"""The training loop. It knows no network by name."""

import contextlib
import logging
import math
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding, PartitionSpec

from jaxsod.config import Config
from jaxsod.errors import DivergedError, UserError, listing
from jaxsod.evaluation.models import evaluate
from jaxsod.inference.detector import Detector
from jaxsod.models import frozen_variables
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.folder import DataRecord, RunFolder
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device
from jaxsod.training import start
from jaxsod.training.inputs.datasets import open_run_data
from jaxsod.training.inputs.feature_cache import FeatureCache, uses_cache
from jaxsod.training.inputs.pipeline import Examples, training_batches
from jaxsod.training.journal import Journal
from jaxsod.training.optimizers import make_optimizer, make_schedule
from jaxsod.training.step import AXIS, Metrics, TrainState, compile_step, compute_dtype, make_mesh
from jaxsod.training.stopping import stop_requests

log = logging.getLogger(__name__)


def train(config: Config, workdir: Path, data_dir: Path | None = None) -> bool:
    """Trains in `workdir`, or resumes the run there. On several hosts, every host calls this.

    Returns whether Ctrl-C or SIGTERM came too late to stop the run, for a caller with more to do.
    """
    if config.batch_size % (multiple := jax.device_count() * config.accumulate):
        raise UserError(
            f"batch_size {config.batch_size} does not divide among {jax.device_count()} devices "
            f"and {config.accumulate} passes. Use a multiple of {multiple}, such as "
            f"--config.batch_size={math.ceil(config.batch_size / multiple) * multiple}."
        )
    run = RunFolder(workdir)
    with run.locked() if jax.process_index() == 0 else contextlib.nullcontext():
        run.check_can_hold(config)
        return _Trainer(config, run, data_dir).run()


class _Trainer:
    def __init__(self, config: Config, run: RunFolder, data_dir: Path | None) -> None:
        self.config, self.folder, cached = config, run, uses_cache(config)
        earlier = run.data() if run.saved_steps() else None  # only a run that resumes has one
        if earlier and earlier.data_dir and data_dir is None:
            data_dir = Path(earlier.data_dir)
        self.data = open_run_data(config.data, data_dir)
        if earlier:
            run.check_same_files(self.data.fingerprint)
        self.examples = Examples(self.data.train, config.data)

        per_epoch = len(self.examples) / config.batch_size
        self.total_steps = config.max_steps or math.ceil(config.epochs * per_epoch)
        self.validate_every = config.validate_every or math.ceil(per_epoch)
        settings = config.optimizer.for_fine_tuning() if config.init_from else config.optimizer
        self.schedule = make_schedule(settings, self.total_steps)
        self.optimizer, self.mesh = make_optimizer(settings, self.total_steps), make_mesh()

        replicated = NamedSharding(self.mesh, PartitionSpec())
        if earlier:
            seen, self.frozen = earlier.seen(), frozen_variables(config.model)
        else:
            variables, seen = start.first_variables(config)
            self.frozen = {"frozen": variables.pop("frozen")} if "frozen" in variables else {}
        self.checkpoints = Checkpoints(run.checkpoints)
        self.checkpoints.tidy()
        self.first_step = self.checkpoints.latest() or 0
        if earlier:
            self.state = start.restored_state(
                config, self.optimizer, self.checkpoints, self.first_step, replicated
            )
        else:
            create = jax.jit(lambda variables: TrainState.create(variables, self.optimizer))
            self.state = start.replicate(create(variables), replicated)

        self.features = None
        if cached and self.first_step < self.total_steps:
            self.features = FeatureCache(config, self.frozen["frozen"], self.examples)
        else:
            frozen = start.replicate(self.frozen, replicated)
            self.state = self.state.replace(variables=self.state.variables | frozen)

        if jax.process_index() == 0:
            record = DataRecord(
                data_dir=str(data_dir.resolve()) if data_dir else None,
                working_dir=str(Path.cwd()),
                train=self.data.label,
                fingerprint=self.data.fingerprint,
                trained_on=[],
            )
            run.write(config, record.having_seen(seen | self.data.seen))
        self.journal: Journal | None = None  # only the first host has one

    def run(self) -> bool:
        config, path = self.config, self.folder.path
        if self.first_step == self.total_steps:
            log.info("%s has already finished its %d steps.", path, self.total_steps)
            return False
        log.info(
            "%s %s at step %d of %d: %d examples, %d for validation, %s on %d %s device(s).",
            *(
                "Resuming" if self.first_step else "Starting",
                path,
                self.first_step,
                self.total_steps,
            ),
            *(len(self.examples), len(self.data.validation.names), compute_dtype(config)),
            *(self.mesh.size, jax.default_backend()),
        )
        with contextlib.ExitStack() as stack:
            if jax.process_index() == 0:
                self.journal = Journal(path, self.first_step, self.total_steps, config.batch_size)
                stack.callback(self.journal.close)
            if config.init_from and not self.first_step:
                self._validate(0)
            should_stop = stack.enter_context(stop_requests())
            step = self._run_steps(should_stop)
            asked_to_stop = should_stop(0)
        if step < self.total_steps:
            log.info("Stopped and saved at step %d. The same command resumes the run.", step)
            raise KeyboardInterrupt
        log.info("Finished %s. Sample predictions: %s", path, path / "samples.png")
        return bool(asked_to_stop)

    def _run_steps(self, should_stop: Any) -> int:
        config, step_function = self.config, compile_step(self.config, self.optimizer, self.mesh)
        split = NamedSharding(self.mesh, PartitionSpec(AXIS))
        hosts = jax.process_index(), jax.process_count()
        batches = training_batches(self.examples, config, self.first_step, *hosts, self.features)
        running, overlapping = None, device.overlaps_steps()

        for step, batch in zip(
            range(self.first_step + 1, self.total_steps + 1), batches, strict=False
        ):
            indices = batch.pop("index")
            batch = jax.make_array_from_process_local_data(split, batch)
            self.state, metrics = step_function(self.state, batch)
            if running:
                self._finish(*running)
            running = step, metrics, indices

            last = step == self.total_steps
            validating = last or step % self.validate_every == 0
            stopping = should_stop(step)
            saving = validating or stopping or step % config.checkpoint_every == 0
            if saving or not overlapping:
                self._finish(*running)
                running = None
            if saving:
                self._save(step, validating)
            if stopping:
                break
        return step

    def _finish(self, step: int, metrics: Metrics, indices: np.ndarray) -> None:
        values = {name: float(value) for name, value in metrics.items()}
        if not math.isfinite(values["loss"]):
            files = listing(self.examples.names[index] for index in indices)
            raise DivergedError(f"The loss is {values['loss']} at step {step}, on:{files}")
        if self.journal:
            self.journal.add_step(values)
            if step % self.config.log_every == 0 or step == self.total_steps:
                self.journal.write_training(step, float(self.schedule(step - 1)))

    def _save(self, step: int, validating: bool) -> None:
        items = start.saved_items(self.state)
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(items))):
            raise DivergedError(f"The weights are not finite after step {step}.")
        self.checkpoints.save(step, items, self._validate(step) if validating else None)

    def _validate(self, step: int) -> float:
        """The final map's BCE on the validation set. The first host tells the others."""
        loss, began = 0.0, time.perf_counter()
        if self.journal:
            variables = jax.device_get(self.state.variables) | self.frozen
            model = TrainedModel("", self.config.model, self.config.data.size, variables, step)
            result = evaluate(Detector(model, refine=False), self.data.validation)
            self.journal.write_validation(step, result, time.perf_counter() - began)
            loss = result.details["loss"]
        loss = float(multihost_utils.broadcast_one_to_all(np.float32(loss)))
        if not math.isfinite(loss):
            raise DivergedError(f"The validation loss is {loss} at step {step}.")
        return loss
