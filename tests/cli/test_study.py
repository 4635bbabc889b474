import dataclasses
import json
import shutil
import signal
import statistics
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import pytest

from jaxsod import images, register_network, registry
from jaxsod.config import SDCNetConfig
from jaxsod.data.scenes import write_scenes
from jaxsod.models.encoders import weights
from jaxsod.models.layers import Norm
from jaxsod.runs.loading import load_model
from jaxsod.studies import trial
from jaxsod.training import loop, start
from jaxsod.training.saving import Saver

QUICK = "max_steps=2", "data.size=32", "batch_size=2", "data.test=unseen"


class OneLayer(nn.Module):
    config: SDCNetConfig
    norm: Norm

    @nn.compact
    def __call__(self, features, size):
        return [
            jax.image.resize(nn.Dense(1)(features[0])[..., 0], (len(features[0]), *size), "nearest")
        ]


@pytest.fixture
def one_layer():
    """Stands in for SDCNet's variants, which take long to compile and have tests of their own."""
    real = registry.networks["sdcnet"].decoder
    register_network(SDCNetConfig, OneLayer)
    yield
    register_network(SDCNetConfig, real)


@pytest.fixture
def study(jaxsod, pairs, tiny):
    write_scenes(Path("unseen"), range(100, 103))

    def run(kind, *options, config=tiny, status=0):
        quick = (f"--config.{setting}" for setting in QUICK)
        command = "study", kind, "--config", config, "--workdir", "study", *quick, *options
        return jaxsod(*command, status=status)

    return run


@pytest.fixture
def trained(monkeypatch):
    """The folders that the study goes on to train in."""
    folders = []

    def train(config, folder, data_dir):
        folders.append(folder.relative_to("study").as_posix())
        return loop.train(config, folder, data_dir)

    monkeypatch.setattr(trial, "train", train)
    return folders


def record():
    study = json.loads(Path("study/study.json").read_text())
    return study, {entry["name"]: entry for entry in study["trials"]}


def test_cross_validation_scores_each_fold_with_a_model_that_never_saw_it(study, jaxsod):
    printed = study("cross-validation", "--folds", 2, "--seeds", 0, 1)
    whole, trials = record()
    seen = [load_model(f"study/fold{k}of2/seed1").trained_on.digests for k in (0, 1)]
    assert len(seen[0]) == len(seen[1] - seen[0]) == 6

    jaxsod("evaluate", "--model", "study/fold1of2/seed1", "--out", "out", "--no-report")
    (alone,) = json.loads(Path("out/scores.json").read_text())
    scores = [run["scores"]["validation"] for run in trials["fold1of2"]["runs"]]
    assert scores[1] == alone
    losses = [score["loss"] for score in scores]
    spread = {"mean": statistics.fmean(losses), "std": statistics.stdev(losses)}
    assert trials["fold1of2"]["summary"]["validation"]["loss"] == spread
    assert spread["std"] > 0
    folds = [entry["summary"]["training"]["accuracy"]["mean"] for entry in trials.values()]
    assert whole["mean"]["training"]["accuracy"]["mean"] == pytest.approx(sum(folds) / 2)

    row = f"{spread['mean']:.4f} ± {spread['std']:.4f}"
    assert row in printed
    assert row in Path("study/table.md").read_text()
    for name in ("learning_curves.png", "pr_curve.png"):
        assert images.read_photo(Path("study", name)).pixels.std() > 0


def test_a_search_goes_on_past_a_diverged_trial_and_scores_no_test_set(study, trained, monkeypatch):
    def poisoned(config):
        variables, *rest = first_model(config)
        if trained[-1].startswith("draw01"):
            variables = jax.tree.map(lambda x: x * float("nan"), variables)
        return variables, *rest

    first_model = start.first_model
    monkeypatch.setattr(start, "first_model", poisoned)
    assert "1 of 1 diverged" in study("search", "--draws", 1)
    assert "best" not in record()[0]

    printed = study("search", "--draws", 3)
    whole, trials = record()
    assert trained == ["draw01/seed0", "draw02/seed0", "draw03/seed0"]
    assert [t["runs"][0]["status"] for t in trials.values()] == ["diverged", "finished", "finished"]
    assert "nan at step 1" in trials["draw01"]["runs"][0]["problem"]
    assert trials["draw02"]["summary"].keys() == {"training", "validation"}
    losses = {n: trials[n]["summary"]["validation"]["loss"]["mean"] for n in ("draw02", "draw03")}
    assert whole["best"] == min(losses, key=losses.get)
    study("search", "--draws", 2)
    assert record()[0] == whole
    rate = trials[whole["best"]]["settings"]["optimizer.learning_rate"]
    assert f"--config.optimizer.learning_rate={rate}" in printed


def test_an_interrupted_ablation_resumes_and_repeats_nothing(
    study, one_layer, trained, monkeypatch
):
    def save_then_interrupt(*arguments):
        save(*arguments)
        if len(trained) == 2:  # during the last step, so that the run itself is finished
            signal.raise_signal(signal.SIGINT)

    save = Saver.save
    monkeypatch.setattr(Saver, "save", save_then_interrupt)
    study("ablation", status=130)
    assert not record()[0]["complete"]
    shutil.rmtree("study/fcn/seed0/checkpoints")  # a finished trial needs them no more

    assert "has already finished its 2 steps" in study("ablation")
    whole, trials = record()
    assert whole["complete"]
    assert [folder.removesuffix("/seed0") for folder in trained] == [
        *("fcn", "encoder_decoder"),
        *("encoder_decoder", "skips", "side_outputs", "full"),
    ]
    assert trials["full"]["runs"][0]["scores"]["unseen"]["images"] == 3
    assert load_model("study/skips/seed0").config.ablation == "skips"

    assert "max_steps: 2 -> 3" in study("ablation", "--config.max_steps=3", status=1)
    assert "study: ablation -> modes" in study("modes", status=1)
    images.write_png(Path("pairs/masks/00000.png"), images.read_map("pairs/masks/00000.png")[::-1])
    assert "files have changed" in study("ablation", status=1)
    assert record()[0] == whole


def test_finished_results_are_never_lost(study, trained, monkeypatch):
    monkeypatch.setattr(SDCNetConfig, "ablation_steps", lambda _: {"fcn": {}})
    Path("study").mkdir()
    Path("study/table.tex").write_text("mine")
    study("ablation", "--seeds", 0)
    first, saved = record()[1]["fcn"]["runs"], Path("study/fcn/seed0/trial.json").read_text()
    Path("unseen").rename("unplugged")
    study("ablation", "--seeds", 0)
    shutil.rmtree("study/fcn/seed0/checkpoints")
    study("ablation", "--seeds", 0)
    assert Path("study/fcn/seed0/trial.json").read_text() == saved

    study("ablation", "--seeds", 1)
    runs = record()[1]["fcn"]["runs"]
    assert (runs[:1], runs[1]["seed"], "unseen" in runs[1]["scores"]) == (first, 1, False)
    Path("unplugged").rename("unseen")
    study("ablation", "--seeds", 1)
    assert "std" in record()[1]["fcn"]["summary"]["unseen"]["mae"]
    assert trained == ["fcn/seed0", "fcn/seed1"]
    assert Path("study/table.tex").read_text() == "mine"
    assert "unseen" in Path("study/table.jaxsod.tex").read_text()


def test_modes(study, one_layer):
    study("modes")
    whole, trials = record()
    assert len({load_model(f"study/{name}/seed0").config.connections for name in trials}) == 6
    assert whole["best"] in trials


def test_backbones(study, one_layer, monkeypatch):
    def load(name, shapes, local_file):
        return jax.tree.map(lambda leaf: np.full(leaf.shape, len(name) / 50, np.float32), shapes)

    monkeypatch.setattr(weights, "load", load)
    small = registry.encoders["two_layers"]
    for name, mean in (("vgg16", 0.4), ("resnet50", 0.5)):
        real = registry.encoders[name].weights
        registry.encoders._entries[name] = dataclasses.replace(
            small, weights=real, mean=(mean,) * 3
        )
    study("backbones", "--config.optimizer.learning_rate=1e-4")
    losses = {entry["summary"]["unseen"]["loss"]["mean"] for entry in record()[1].values()}
    assert len(losses) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("search", "--draws", 28), "27 cells"),
        (("ablation", "--folds", 3), "only for cross-validation"),
        (("cross-validation", "--folds", 1), "at least 2"),
        (("cross-validation", "--folds", 13), "too few for fold0of13"),
        (("search", "--seeds", -1), "seed"),
        (("compare",), "two or more --config"),
        (("compare", "--config=demo", "--config.loss=bse"), "no loss 'bse'"),
    ],
)
def test_mistakes_are_named_before_any_training(study, trained, arguments, message):
    assert message in study(*arguments, status=1)
    assert not trained


def test_only_sdcnet_has_modes(study):
    assert "Only SDCNet" in study("modes", config="demo", status=1)
