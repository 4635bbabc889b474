"""Orbax checkpoints: the latest, and the one with the lowest validation loss."""

import logging
from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from jaxsod.errors import UserError

logging.getLogger("absl").setLevel(logging.ERROR)  # Orbax warns of each step that has no metrics


def _validation_loss(metrics: dict[str, float]) -> float:
    return metrics["validation_loss"]


class Checkpoints:
    """A step appears only once it is whole, and the one before is removed only after that."""

    def __init__(self, folder: Path, writable: bool) -> None:
        best = policies.BestN(
            get_metric_fn=_validation_loss,
            reverse=True,
            n=1,
            keep_checkpoints_without_metrics=False,
        )
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(1), best]),
            best_fn=_validation_loss,  # without it, Orbax forgets the metrics on a restart
            best_mode="min",
            enable_async_checkpointing=False,
            cleanup_tmp_directories=writable,
            read_only=not writable,
            create=writable,
        )
        self._folder = folder
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def latest(self) -> int | None:
        return self._manager.latest_step()

    def best(self) -> int | None:
        return self._manager.best_step()

    def save(self, step: int, items: dict[str, Any], validation_loss: float | None) -> None:
        metrics = None if validation_loss is None else {"validation_loss": validation_loss}
        parts = {name: ocp.args.StandardSave(tree) for name, tree in items.items()}
        try:
            self._manager.save(step, args=ocp.args.Composite(**parts), metrics=metrics, force=True)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            raise UserError(
                f"Step {step} could not be saved in {self._folder}; earlier checkpoints are "
                f"intact. Free some space and run the command again. ({str(error)[:300]})"
            ) from error

    def restore(self, step: int, like: dict[str, Any]) -> dict[str, Any]:
        """Items by name. `like` holds each one's shapes and shardings."""
        parts = {name: ocp.args.StandardRestore(tree) for name, tree in like.items()}
        try:
            return dict(self._manager.restore(step, args=ocp.args.Composite(**parts)))
        except Exception as error:  # Orbax raises a bare Exception for some unreadable files
            raise UserError(
                f"The checkpoint {self._folder / str(step)} is damaged, or belongs to another "
                f"network. ({str(error)[:300]})"
            ) from error
