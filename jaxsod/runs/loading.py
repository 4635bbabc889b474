"""Opening a model by any of its names: a run folder, an exported folder or a built-in model."""

import dataclasses
import logging
import os
from pathlib import Path

import jax

from jaxsod.config import Stage
from jaxsod.data import splits
from jaxsod.data.catalogue import is_built_in
from jaxsod.errors import UserError
from jaxsod.models import frozen_variables, split_frozen, variable_shapes
from jaxsod.runs import exported
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.model import TrainedModel, joined

DEFAULT_MODEL = "aanet_dino"
_BUILT_IN = {path.name: path for path in Path(__file__).parents[1].glob("builtin/*")}

log = logging.getLogger(__name__)


def model_folder(name: str | os.PathLike[str]) -> Path:
    return _BUILT_IN[name] if name in _BUILT_IN else Path(name).expanduser()  # type: ignore[index]


def load_model(name: str | os.PathLike[str], encoder_weights: str | None = None) -> TrainedModel:
    """`encoder_weights` is a local file for a frozen encoder, which is otherwise downloaded."""
    folder = model_folder(name)
    if not (folder / "config.json").is_file():
        raise UserError(
            f"{name} is not a model. Give a run folder, an exported folder, or a built-in model: "
            f"{', '.join(_BUILT_IN)}."
        )
    if (folder / exported.WEIGHTS).is_file():
        model = exported.read_model(folder)
        kind = "built-in model" if name in _BUILT_IN else "exported model"
        log.info("Loaded the %s %s, step %d.", kind, name, model.step)
    else:
        model = _read_run(RunFolder(folder))
    first = _with_trunk(model, encoder_weights)
    later = {
        name: _with_trunk(stage, encoder_weights, lender=first)
        for name, stage in model.later.items()
    }
    return dataclasses.replace(first, later=later)


def refiner_of(model: TrainedModel) -> TrainedModel:
    """Its own, or else the built-in model's."""
    return model.later.get("refiner") or exported.read_stages(_BUILT_IN[DEFAULT_MODEL])["refiner"]


def other_stages(run: RunFolder) -> dict[Stage, TrainedModel]:
    weights = run.config().model.encoder_weights
    return {name: _with_trunk(s, weights) for name, s in exported.read_stages(run.stages).items()}


def _with_trunk(
    model: TrainedModel, weights: str | None, lender: TrainedModel | None = None
) -> TrainedModel:
    if split_frozen(model.variables)[1]:
        return model
    if lender and model.shares_trunk(lender):
        frozen = split_frozen(lender.variables)[1]
    elif model.config.has_frozen_trunk:
        weights = weights or model.config.encoder_weights
        frozen = frozen_variables(dataclasses.replace(model.config, encoder_weights=weights))
    else:
        return model
    return dataclasses.replace(model, variables=model.variables | frozen)


def _read_run(run: RunFolder) -> TrainedModel:
    from jaxsod.runs.checkpoints import Checkpoints  # Orbax is slow to import

    if not run.saved_steps():
        raise UserError(f"{run.path} has no checkpoint and no {exported.WEIGHTS}.")
    config, data = run.config(), run.data()
    here = jax.sharding.make_single_device_sharding(jax.local_devices()[0])
    like = jax.tree.map(lambda leaf: leaf.update(sharding=here), variable_shapes(config.model))
    checkpoints = Checkpoints(run.checkpoints)
    step, items = checkpoints.restore_kept(config.keep != "last", {"variables": like})
    kind = "best" if config.keep != "last" and checkpoints.best() else "last"
    log.info("Loaded the run %s, step %d (its %s).", run.path, step, kind)

    def located(path: str) -> str:
        """The run's relative paths start where it was trained, if that place still exists."""
        there = Path(data.working_dir, path)
        return str(there) if there.exists() and there != Path(path).absolute() else path

    def located_set(name: str) -> str:
        if is_built_in(name):
            return name
        path = splits.without_fold(name)
        folders = [path] if Path(data.working_dir, path).exists() else path.split("+")
        return "+".join(map(located, folders)) + name.removeprefix(path)

    weights = config.model.encoder_weights
    located_config = dataclasses.replace(config.model, encoder_weights=weights and located(weights))
    own = TrainedModel(
        "", located_config, config.data.size, jax.device_get(items["variables"]), step
    )
    stages = exported.read_stages(run.stages) | {config.model.stage: own}
    if "first" not in stages:
        raise UserError(f"{run.stages / 'first'} is missing: the run's stage follows that model.")
    return dataclasses.replace(
        joined(stages),
        name=run.path.resolve().name,
        trained_on=data.seen(),
        test_sets=tuple(map(located_set, config.data.test)),
        data_dir=Path(data.data_dir) if data.data_dir else None,
        salient=config.data.salient,
    )
