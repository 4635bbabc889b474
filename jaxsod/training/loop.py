"""The training loop. It knows no network by name."""

import collections
import contextlib
import functools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding, PartitionSpec

from jaxsod.config import Config
from jaxsod.errors import DivergedError, listing
from jaxsod.evaluation.models import evaluate
from jaxsod.inference.detector import Detector
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.model import TrainedModel, joined
from jaxsod.runtime import device
from jaxsod.training import losses, setup, start
from jaxsod.training.inputs.pipeline import training_batches
from jaxsod.training.journal import Journal
from jaxsod.training.saving import Saver
from jaxsod.training.step import AXIS, Metrics, compile_step, compute_dtype
from jaxsod.training.stopping import stop_requests

log = logging.getLogger(__name__)


def train(config: Config, workdir: Path, data_dir: Path | None = None) -> bool:
    """Trains in `workdir`, or resumes the run there. On several hosts, every host calls this.

    Returns whether Ctrl-C or SIGTERM came too late to stop the run, for a caller with more to do.
    """
    setup.check(config)
    folder = RunFolder(workdir)
    with folder.locked() if jax.process_index() == 0 else contextlib.nullcontext():
        folder.check_can_hold(config)
        return _Trainer(setup.prepare(config, folder, data_dir)).train()


class _Trainer:
    def __init__(self, run: setup.Setup) -> None:
        self.run, self.config, self.steps = run, run.config, run.timetable.steps
        self.first_step, self.checkpoints = int(run.state.step), Checkpoints(run.folder.checkpoints)
        self.journal: Journal | None = None  # only the first host has one

    def train(self) -> bool:
        run, config, path = self.run, self.config, self.run.folder.path
        self.checkpoints.tidy()
        if self.first_step == self.steps:
            log.info("%s has already finished its %d steps.", path, self.steps)
            return False
        log.info(
            "%s %s at step %d of %d: %d examples, %d for validation, %s on %d %s device(s).",
            *("Resuming" if self.first_step else "Starting", path, self.first_step, self.steps),
            *(len(run.examples), len(run.data.validation.names), compute_dtype(config)),
            *(run.mesh.size, run.mesh.devices.flat[0].platform),
        )
        with contextlib.ExitStack() as stack:
            if jax.process_index() == 0:
                self.journal = Journal(path, self.first_step, self.steps, config.batch_size)
                stack.callback(self.journal.close)
            if config.init_from and config.model.stage == "first" and not self.first_step:
                self._validate(0)
            should_stop = stack.enter_context(stop_requests())
            with contextlib.closing(Saver(self.checkpoints)) as saver:
                step = self._run_steps(should_stop, saver)
            asked_to_stop = should_stop(0)
        if step < self.steps:
            log.info("Stopped and saved at step %d. The same command resumes the run.", step)
            raise KeyboardInterrupt
        log.info("Finished %s. Sample predictions: %s", path, path / "samples.png")
        return bool(asked_to_stop)

    def _run_steps(self, should_stop: Callable[[int], bool], saver: Saver) -> int:
        run, config = self.run, self.config
        is_built_in = config.model.is_built_in and losses.is_built_in(config.loss)
        key = (config, self.steps) if is_built_in else None  # a user's code may have changed
        step_function = compile_step(config, run.timetable.optimizer, run.mesh, key)
        split = NamedSharding(run.mesh, PartitionSpec(AXIS))
        hosts = jax.process_index(), jax.process_count()
        batches = training_batches(run.examples, config, self.first_step, *hosts, run.features)
        queued: collections.deque[tuple[int, Metrics, np.ndarray]] = collections.deque()

        with contextlib.closing(batches):
            for step, batch in zip(
                range(self.first_step + 1, self.steps + 1), batches, strict=False
            ):
                indices = batch.pop("index")
                batch = jax.make_array_from_process_local_data(split, batch)
                run.state, metrics = step_function(run.state, batch)
                if self.journal and step == self.first_step + 1:
                    self.journal.start_clock()
                queued.append((step, jax.copy_to_host_async(metrics), indices))

                validating, stopping = run.timetable.validates(step), should_stop(step)
                saving = validating or stopping or step % config.checkpoint_every == 0
                while len(queued) > (0 if saving else device.steps_ahead()):
                    self._finish(*queued.popleft())
                if saving:
                    validate = functools.partial(self._validate, step) if validating else None
                    is_last = stopping or step == self.steps
                    saver.save(step, start.saved_items(run.state), validate, is_last)
                if stopping:
                    break
        return step

    def _finish(self, step: int, metrics: Metrics, indices: np.ndarray) -> None:
        values = {name: float(value) for name, value in metrics.items()}
        if not math.isfinite(values["loss"]):
            files = listing(self.run.examples.names[index] for index in indices)
            raise DivergedError(f"The loss is {values['loss']} at step {step}, on:{files}")
        if self.journal:
            self.journal.add_step(values)
            if step % self.config.log_every == 0 or step == self.steps:
                self.journal.write_training(step, float(self.run.timetable.schedule(step - 1)))

    def _validate(self, step: int) -> float:
        """A penalty that is lowest for the best step. Only the first host knows it."""
        run, config, metric = self.run, self.config, setup.deciding_metric(self.config)
        loss, penalty, began = 0.0, 0.0, time.perf_counter()
        if self.journal:
            variables = jax.tree.map(lambda x: x.addressable_data(0), run.state.model_variables())
            variables |= run.frozen
            own = TrainedModel("", config.model, config.data.size, variables, step)
            model = joined(run.others | {config.model.stage: own})
            detector = Detector(model, refine=config.model.stage != "first")
            wanted = [metric.name] if metric else []
            result = evaluate(detector, run.data.validation, metrics=wanted)
            self.journal.write_validation(step, result, time.perf_counter() - began)
            loss = penalty = result.details["loss"]
            if metric:
                penalty = result[metric.name] * (-1 if metric.higher_is_better else 1)
        if not math.isfinite(loss := float(multihost_utils.broadcast_one_to_all(np.float32(loss)))):
            raise DivergedError(f"The validation loss is {loss} at step {step}.")
        return penalty
