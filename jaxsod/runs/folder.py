"""A run folder: its config, and the record of the data that it trained on."""

import base64
import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np

from jaxsod import config_io
from jaxsod.config import FREE_FIELDS, Config
from jaxsod.data.overlap import Seen
from jaxsod.errors import UserError, listing
from jaxsod.files import digest
from jaxsod.images import appearance
from jaxsod.runs.formats import read_json, write_json

RUNS = Path("runs")


@dataclasses.dataclass(frozen=True)
class DataRecord:
    data_dir: str | None
    working_dir: str  # which the config's relative paths start from
    train: str  # such as "duts_tr: 1,500 of 10,553"
    fingerprint: str  # of the training and validation files
    trained_on: list[str]  # digests of the photos, including those of a model it started from
    appearances: dict[str, str] = dataclasses.field(default_factory=dict)  # in Base64, by origin

    def seen(self) -> Seen:
        appearances = {
            origin: np.frombuffer(base64.b64decode(text), np.uint8).reshape(-1, appearance.BYTES)
            for origin, text in self.appearances.items()
        }
        return Seen(frozenset(self.trained_on), appearances)

    def having_seen(self, seen: Seen) -> DataRecord:
        texts = {
            o: base64.b64encode(bits.tobytes()).decode() for o, bits in seen.appearances.items()
        }
        return dataclasses.replace(self, trained_on=sorted(seen.digests), appearances=texts)


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def stages(self) -> Path:
        """Copies of the model's other stages, so that the run needs no other folder."""
        return self.path / "stages"

    def saved_steps(self) -> list[Path]:
        return [step for step in self.checkpoints.glob("*") if step.name.isdigit()]

    def config(self) -> Config:
        path = self.path / "config.json"
        return config_io.from_dict(Config, read_json(path), str(path))

    def data(self) -> DataRecord:
        path = self.path / "data.json"
        return config_io.from_dict(DataRecord, read_json(path), str(path))

    def write(self, config: Config, data: DataRecord) -> None:
        write_json(self.path / "config.json", config_io.to_dict(config))
        write_json(self.path / "data.json", dataclasses.asdict(data))

    def check_can_hold(self, config: Config) -> None:
        """Refuses another run, or another program's files. A run with no checkpoint gives way."""
        names = "config.json", "data.json", "metrics.jsonl", "samples.png", "stages"
        present = [self.path / name for name in names if (self.path / name).exists()]
        if not (present := present + self.saved_steps()):
            return
        if not (self.path / "config.json").exists():
            raise UserError(
                f"{self.path} holds files that were not written by jaxsod, and that a run would "
                f"replace. Give another --workdir:{listing(present, most=5)}"
            )
        changes = config_io.differences(self.config(), config)
        if changes and (self.saved_steps() or (self.path / "trial.json").exists()):
            raise UserError(
                f"{self.path} holds a run with other settings:{listing(changes)}\n"
                "Restore them to resume it, or give another --workdir."
            )

    def check_same_files(self, fingerprint: str) -> None:
        if (earlier := self.data()).fingerprint != fingerprint:
            raise UserError(
                f"The training or validation files have changed since {self.path} began (it had "
                f"{earlier.train} pairs). Restore them to resume it, or give another --workdir."
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise UserError(
                f"Another process is training in {self.path}. Stop it, or give another --workdir."
            ) from error
        try:
            yield
        finally:
            lock.release()


def default_workdir(name: str | None, base: Config, config: Config) -> Path:
    """runs/<config>, with a suffix if overrides change the result: a trial never blocks the run."""
    if name is None:  # a config that was made in Python
        settings = {k: v for k, v in config_io.flatten(config).items() if k not in FREE_FIELDS}
        return RUNS / f"{config.model.name}-{digest(ascii(settings).encode())[:6]}"
    changes = config_io.differences(base, config)
    suffix = f"-{digest(ascii(changes).encode())[:6]}" if changes else ""
    return RUNS / f"{Path(name).stem}{suffix}"


def newest_run() -> Path:
    runs = [RunFolder(path) for path in RUNS.glob("*") if RunFolder(path).saved_steps()]
    if not runs:
        raise UserError(f"There is no trained run under {RUNS}/. Train one, or give --model.")
    return max(runs, key=_last_saved).path


def _last_saved(run: RunFolder) -> int:
    times = [0]
    for step in run.saved_steps():
        with contextlib.suppress(FileNotFoundError):  # a run that is training has replaced it
            times.append(step.stat().st_mtime_ns)
    return max(times)
