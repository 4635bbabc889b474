"""`jaxsod.train`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxsod import config_io, runtime
from jaxsod.api.narration import narrating
from jaxsod.config import Config
from jaxsod.data.catalogue import data_folder
from jaxsod.files import check_writable
from jaxsod.runs.folder import default_workdir
from jaxsod.training import loop

PathLike = str | os.PathLike[str]


def train(
    config: PathLike | Config,
    workdir: PathLike | None = None,
    *,
    data_dir: PathLike | None = None,
    init_from: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Path:
    """Trains, or resumes the run, and returns its folder, which `evaluate` and `load` open.

    `config` is a name, a file or a `Config`. `overrides` are as in `{"data.size": 256}`.
    """
    runtime.keep_freed_memory()
    runtime.cache_compilations()
    base = config if isinstance(config, Config) else config_io.load_config(config)
    start = {"init_from": init_from} if init_from else {}
    chosen = config_io.with_overrides(base, {**(overrides or {}), **start})
    name = None if isinstance(config, Config) else os.fspath(config)
    folder = Path(workdir).expanduser() if workdir else default_workdir(name, base, chosen)
    check_writable(folder)
    with narrating():
        loop.train(chosen, folder, data_folder(data_dir))
    return folder
