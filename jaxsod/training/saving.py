"""When and how a run writes its checkpoints."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np

from jaxsod.errors import DivergedError
from jaxsod.runs.checkpoints import Checkpoints, Items
from jaxsod.runtime import device


class Saver:
    """Beside an accelerator, it writes in the background while the next steps run."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints, self._lowest = checkpoints, math.inf
        # Several hosts meet inside a save, which must keep its place among the steps.
        self._in_background = device.steps_ahead() > 0 and jax.process_count() == 1
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def save(
        self, step: int, items: Items, validate: Callable[[], float] | None, is_last: bool
    ) -> None:
        """While an earlier step is being written, only the last or the best waits for its turn."""
        if not _is_finite(items):
            raise DivergedError(f"The weights are not finite after step {step}.")
        penalty = validate() if validate else None
        if not self._in_background:
            return self._checkpoints.save(step, items, penalty)
        is_best = penalty is not None and penalty <= self._lowest
        self._lowest = min(self._lowest, math.inf if penalty is None else penalty)
        if self._writing and not (self._writing.done() or is_best or is_last):
            return None
        self._wait()
        # A copy, since the next step overwrites the state.
        self._writing = self._writer.submit(self._checkpoints.save, step, _copy(items), penalty)
        return None

    def close(self) -> None:
        """Waits for the last write, and raises its error if it had one."""
        self._writer.shutdown()
        self._wait()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()


def _is_finite(items: Items) -> bool:
    leaves = jax.tree.leaves(items)
    if device.steps_ahead():
        return bool(_all_finite(leaves))
    return all(np.isfinite(leaf).all() for leaf in jax.device_get(leaves))  # nothing to compile


@jax.jit
def _all_finite(leaves: list[jax.Array]) -> jax.Array:
    return jnp.stack([jnp.isfinite(leaf).all() for leaf in leaves]).all()


@jax.jit
def _copy(items: Items) -> Items:
    return jax.tree.map(jnp.copy, items)
