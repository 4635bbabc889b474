"""Which trials each study runs."""

import dataclasses
import itertools
import random

from jaxsod import config_io
from jaxsod.config import CONNECTION_MODES, Config, Overrides, SDCNetConfig
from jaxsod.data import splits
from jaxsod.data.catalogue import members
from jaxsod.errors import UserError

# SDCNet's section 4.3.1: the edges of three intervals for each of Adam's settings.
_ADAM_EDGES = {
    "optimizer.learning_rate": (0.0001, 0.001, 0.01, 0.1),
    "optimizer.momentum": (0.7, 0.8, 0.9, 1.0),
    "optimizer.beta2": (0.9, 0.99, 0.999, 0.9999),
}


@dataclasses.dataclass(frozen=True)
class Plan:
    """Each trial's overrides of the config, by the trial's name, which is also its folder's."""

    study: str
    trials: dict[str, Overrides]
    chooses: bool = False  # it names a best trial, so it must not look at a test set
    averages: bool = False  # its trials are folds, each validated on the part that it left out
    configs: dict[str, Config] = dataclasses.field(default_factory=dict)  # if trials have their own

    def config(self, trial: str, shared: Config, seed: int) -> Config:
        overrides = self.trials[trial] | {"seed": seed}
        return config_io.with_overrides(self.configs.get(trial, shared), overrides)


def compare(configs: dict[str, Config]) -> Plan:
    """Each config is scored on the test sets of them all."""
    tests = list(dict.fromkeys(name for config in configs.values() for name in config.data.test))
    return Plan("compare", {name: {"data.test": tests} for name in configs}, configs=configs)


def cross_validation(config: Config, folds: int = 10) -> Plan:
    if folds < 2:
        raise UserError("Cross-validation needs at least 2 folds.")
    wholes = [splits.without_fold(name) for name in members(config.data.train)]

    def part(k: int, kind: str) -> str:
        return ",".join(f"{whole}:fold{k}of{folds}-{kind}" for whole in wholes)

    trials: dict[str, Overrides] = {
        f"fold{k}of{folds}": {"data.train": part(k, "train"), "data.test": members(part(k, "test"))}
        for k in range(folds)
    }
    return Plan("cross-validation", trials, averages=True)


def search(config: Config, draws: int = 20) -> Plan:
    """A uniform draw inside each of `draws` different cells. More draws keep the earlier ones."""
    cells = list(itertools.product(*map(itertools.pairwise, _ADAM_EDGES.values())))
    if draws > len(cells):
        raise UserError(f"The search has {len(cells)} cells, too few for {draws} draws.")
    draw = random.Random(0).random  # the one generator that Python promises never to change
    cells.sort(key=lambda _: draw())
    trials = {
        f"draw{number:02}": {"optimizer.name": "adam"}
        | {
            name: round(low + (high - low) * draw(), 6)
            for name, (low, high) in zip(_ADAM_EDGES, cell, strict=True)
        }
        for number, cell in enumerate(cells[:draws], start=1)
    }
    return Plan("search", trials, chooses=True)


def ablation(config: Config) -> Plan:
    if not (steps := config.model.ablation_steps()):
        raise UserError(f"{config.model.name} has no ablation. Give its config `ablation_steps`.")
    trials = {
        name: {f"model.{field}": value for field, value in fields.items()}
        for name, fields in steps.items()
    }
    return Plan("ablation", trials)


def modes(config: Config) -> Plan:
    if not isinstance(config.model, SDCNetConfig):
        raise UserError("Only SDCNet has connection modes. Try --config sdcnet.")
    trials = {
        "-".join(map(str, mode)): {"model.ablation": "full", "model.connections": list(mode)}
        for mode in CONNECTION_MODES
    }
    return Plan("modes", trials, chooses=True)


def backbones(config: Config) -> Plan:
    trials = {}
    for encoder, pretrained in itertools.product(("vgg16", "resnet50"), (False, True)):
        name = f"{encoder}_{'pretrained' if pretrained else 'random'}"
        trials[name] = {
            "model.encoder": encoder,
            "model.encoder_width": 64,
            "model.pretrained": pretrained,
            "model.train_trunk": False,
        }
        if not pretrained or encoder != config.model.encoder:  # the config's file is not for it
            trials[name]["model.encoder_weights"] = None
    return Plan("backbones", trials)
