"""Exported models: JSON and safetensors, so that loading one runs no code from it."""

import dataclasses
import shutil
from pathlib import Path
from typing import get_args

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxsod import config_io
from jaxsod.config import AnyModelConfig, Side, Stage
from jaxsod.data.catalogue import is_built_in
from jaxsod.data.overlap import Seen
from jaxsod.errors import UserError
from jaxsod.files import write_bytes
from jaxsod.models import split_frozen, variable_shapes
from jaxsod.runs.formats import read_json, write_json
from jaxsod.runs.model import TrainedModel

WEIGHTS = "model.safetensors"
_APPEARANCES = "appearances/"


@dataclasses.dataclass(frozen=True)
class _Settings:
    model: AnyModelConfig
    size: Side
    step: int
    test_sets: tuple[str, ...]
    later_stages: tuple[Stage, ...] = ()  # each in a folder of its name


def write_model(
    model: TrainedModel, folder: Path, with_trunk: bool = True, half: bool = False
) -> None:
    """Writes no local path, since the folder is meant for other people."""
    if folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise UserError(f"{folder} already exists and is not empty. Give another --out.")
    for name, stage in model.later.items():
        _write_stage(stage, folder / name, with_trunk and not stage.shares_trunk(model), half)
    _write_stage(model, folder, with_trunk, half)  # last, since it makes the folder a model


def replace_stages(stages: dict[Stage, TrainedModel], folder: Path) -> None:
    for name in get_args(Stage):
        shutil.rmtree(folder / name, ignore_errors=True)
    for name, stage in stages.items():
        _write_stage(dataclasses.replace(stage, trained_on=Seen()), folder / name, False)


def read_model(folder: Path) -> TrainedModel:
    first, later = _read_stage(folder)
    return dataclasses.replace(first, later={name: _read_stage(folder / name)[0] for name in later})


def read_stages(folder: Path) -> dict[Stage, TrainedModel]:
    present = [name for name in get_args(Stage) if (folder / name).exists()]
    return {name: _read_stage(folder / name)[0] for name in present}


def _write_stage(model: TrainedModel, folder: Path, with_trunk: bool, half: bool = False) -> None:
    variables = model.variables if with_trunk else split_frozen(model.variables)[0]
    tensors = {k: np.ascontiguousarray(v) for k, v in flatten_dict(variables, sep="/").items()}
    if half:  # only kernels: they are nearly all the bytes, and a variance may not fit
        tensors |= {k: x.astype(np.float16) for k, x in tensors.items() if k.endswith("/kernel")}
    seen = model.trained_on
    tensors["trained_on"] = np.array([int(d, 16) for d in sorted(seen.digests)], np.uint64)
    tensors |= {_APPEARANCES + origin: bits for origin, bits in seen.appearances.items()}
    write_bytes(folder / WEIGHTS, safetensors.numpy.save(tensors))

    config = dataclasses.replace(model.config, encoder_weights=None)
    test_sets = tuple(filter(is_built_in, model.test_sets))
    settings = _Settings(config, model.size, model.step, test_sets, tuple(model.later))
    write_json(folder / "config.json", config_io.to_dict(settings))


def _read_stage(folder: Path) -> tuple[TrainedModel, tuple[Stage, ...]]:
    """With the names of the stages that follow it."""
    path = folder / "config.json"
    settings = config_io.from_dict(_Settings, read_json(path), str(path))
    try:
        tensors = safetensors.numpy.load_file(folder / WEIGHTS)
    except safetensors.SafetensorError as error:
        raise UserError(f"{folder / WEIGHTS} is truncated or damaged ({error}).") from error

    digests = tensors.pop("trained_on", np.zeros(0)).tolist()
    origins = [name for name in tensors if name.startswith(_APPEARANCES)]
    trained_on = Seen(
        frozenset(f"{number:016x}" for number in digests),
        {name.removeprefix(_APPEARANCES): tensors.pop(name) for name in origins},
    )
    tensors |= {k: x.astype(np.float32) for k, x in tensors.items() if x.dtype == np.float16}
    variables = unflatten_dict(tensors, sep="/")
    found, wanted = (
        {name: tensor.shape for name, tensor in flatten_dict(tree).items()}
        for tree in (split_frozen(variables)[0], variable_shapes(settings.model))
    )
    if found != wanted:
        raise UserError(f"{folder / WEIGHTS} belongs to another network than {path} describes.")
    stage = TrainedModel(
        name=folder.resolve().name,
        config=settings.model,
        size=settings.size,
        variables=variables,
        step=settings.step,
        trained_on=trained_on,
        test_sets=settings.test_sets,
    )
    return stage, settings.later_stages
