"""What a run shows and records as it goes: a progress bar, metrics.jsonl and TensorBoard."""

import contextlib
import functools
import json
import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from jaxsod import images
from jaxsod.evaluation.results import Result
from jaxsod.files import write_text
from jaxsod.parallel import is_watched

_SAMPLES, _SAMPLE_SIZE = 6, 160
_SHOWN = ("max_f_of_mean_pr", "adaptive_f", "mae", "s_measure")

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path, first_step: int, total_steps: int, batch_size: int) -> None:
        self._folder, self._first_step, self._batch_size = folder, first_step, batch_size
        self._lines = folder / "metrics.jsonl"
        self._forget_after(first_step)
        self._open = contextlib.ExitStack()
        self._bar = tqdm(
            initial=first_step,
            total=total_steps,
            disable=not is_watched(),
            bar_format="step {n_fmt}/{total_fmt} {bar}{postfix}, {remaining} left",
        )
        self._total, self._since = total_steps, time.perf_counter()
        self._steps: list[dict[str, float]] = []

    def start_clock(self) -> None:
        """Once the step is compiled, which would otherwise count in the rate and the time left."""
        self._since = time.perf_counter()
        self._bar.unpause()

    def add_step(self, metrics: dict[str, float]) -> None:
        self._steps.append(metrics)
        self._bar.set_postfix_str(self._status(metrics["loss"]), refresh=False)
        self._bar.update()

    def write_training(self, step: int, learning_rate: float) -> None:
        """Records the means over the steps since the last line."""
        means = {key: float(np.mean([m[key] for m in self._steps])) for key in self._steps[0]}
        rate = self._images_per_second()
        if self._bar.disable:  # a log file
            left = tqdm.format_interval((self._total - step) * self._batch_size / rate)
            log.info(
                "step %d/%d, %s, %s left", step, self._total, self._status(means["loss"]), left
            )
        self._write(step, means | {"learning_rate": learning_rate, "images_per_second": rate})
        self._steps, self._since = [], time.perf_counter()

    def write_validation(self, step: int, result: Result, seconds: float) -> None:
        metrics = {"loss": result.details["loss"]} | result.scores.metrics
        self._write(step, {f"validation/{name}": value for name, value in metrics.items()})
        shown = ", ".join(f"{name} {metrics[name]:.4f}" for name in ("loss", *_SHOWN))
        with tqdm.external_write_mode():
            log.info("Validation at step %d, on %s images: %s", step, result.count(), shown)

        samples = np.hstack([_column(result, i) for i in range(min(_SAMPLES, len(result.names)))])
        images.write_png(self._folder / "samples.png", samples)
        self._board.add_image("validation/samples", samples, step, dataformats="HWC")
        self._board.flush()
        self._since += seconds

    def close(self) -> None:
        self._bar.close()
        self._open.close()

    @functools.cached_property
    def _board(self) -> Any:
        from tensorboardX import SummaryWriter  # late, since it imports PyTorch if that is there

        purged = self._first_step + 1 if self._first_step else None
        return self._open.enter_context(SummaryWriter(str(self._folder), purge_step=purged))

    def _images_per_second(self) -> float:
        return len(self._steps) * self._batch_size / (time.perf_counter() - self._since)

    def _status(self, loss: float) -> str:
        return f"loss {loss:.4f}, {self._images_per_second():.1f} images/s"

    def _write(self, step: int, values: dict[str, float]) -> None:
        with self._lines.open("a") as file:
            file.write(json.dumps({"step": step} | values) + "\n")
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def _forget_after(self, step: int) -> None:
        """Drops what a killed run wrote after its last checkpoint: those steps are run again."""
        lines = self._lines.read_text().splitlines(True) if step and self._lines.exists() else []
        kept = [line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= step]
        write_text(self._lines, "".join(kept))


def _column(result: Result, index: int) -> images.Rgb:
    """A photo above its mask and its map."""
    tiles = [images.read_photo(p).pixels for p in result.pictures(index) if p is not None]
    return np.vstack([images.resize(tile, _SAMPLE_SIZE, _SAMPLE_SIZE) for tile in tiles])
