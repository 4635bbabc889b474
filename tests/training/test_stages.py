"""The views that stages learn from, and later stages' runs."""

import shutil
from pathlib import Path

import chex
import numpy as np
import pytest

import jaxsod as api
from jaxsod import config_io, images
from jaxsod.config import DataConfig
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.scenes import scene
from jaxsod.images import hints
from jaxsod.runs.loading import load_model
from jaxsod.training import start
from jaxsod.training.inputs.examples import Examples
from jaxsod.training.views import composites, framing
from jaxsod.training.views.dice import Dice, flat


@pytest.mark.parametrize("stage", ["closer", "refiner"])
def test_views_follow_their_seed_and_hints_are_right_on_the_whole(pairs, stage):
    examples = Examples(Catalogue().open(str(pairs)), DataConfig(size=96, composites=0.6), stage)

    def view(index, seed):
        rng = np.random.default_rng([index, seed])
        photo, mask = examples.pair(index, rng)
        return np.dstack([examples.with_hint(photo, mask, rng), mask])

    views = np.array([[view(index, seed) for index in range(12)] for seed in range(8)])
    np.testing.assert_array_equal(views[0, 0], view(0, 0))
    assert not np.array_equal(views[0, ..., :3], views[1, ..., :3])
    np.testing.assert_array_equal(examples.pair(3)[0], examples.pair(3)[0])  # as it is cached
    logits, truth = hints.decode(views[..., 3] / 1), views[..., 4] > 127
    assert 0.9 < np.mean(((logits > 0) == truth)[abs(logits) > 1]) < 0.999
    assert 0.2 < truth.mean() < 0.8


def test_a_first_stage_sees_larger_objects_in_zoomed_views(pairs):
    def object_share(**shares):
        examples = Examples(Catalogue().open(str(pairs)), DataConfig(size=64, **shares))
        return np.mean([examples.pair(index)[1] for index in range(len(examples))])

    assert object_share(zoomed=0.99) > 1.3 * object_share() > 1.3 * object_share(composites=0.99)


def test_a_composite_of_white_on_black_is_its_own_alpha(monkeypatch):
    white, black = flat((255,) * 3, 96), flat((0,) * 3, 96)
    monkeypatch.setattr(composites, "_background", lambda *_: black)
    monkeypatch.setattr(composites, "_with_decoys", lambda front, back, *_: (white, back))
    for repainting in ("_rim_lit", "_banded"):
        monkeypatch.setattr(composites, repainting, lambda front, *_: front)
    mask, matches = images.resize(scene(0)[1], 96, 96) / np.float32(255), 0
    for seed in range(40):
        dice = Dice(np.random.default_rng(seed), 96)
        photo, alpha = composites.close_up(white, mask, 1, lambda: white, dice)
        assert not photo[alpha == 0].any()
        matches += abs(photo[..., 0] / 255 - alpha).max() < 1e-3
    assert matches >= 10  # the rest have strands of another shade


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("frame", [framing.whole, framing.zoomed, framing.edge])
def test_a_mask_with_no_edge_gives_views_too(frame, level):
    photo = images.resize(scene(0)[0], framing.SOURCE_SIDE, framing.SOURCE_SIDE)
    mask = np.full(photo.shape[:2], level, np.uint8)
    for seed in range(20):
        dice = Dice(np.random.default_rng(seed), 64)
        with np.errstate(invalid="raise", divide="raise"):
            view, alpha = frame(photo, mask, lambda: (photo, mask), seed > 0, dice)
        assert view.shape == (64, 64, 3)
        assert seed or (alpha == level).all()


def test_a_refiners_run_is_a_whole_model_and_its_fine_tunes_keep_it(
    jaxsod, pairs, trained_run, tiny
):
    shutil.copytree(trained_run, "first")
    changes = "data.train=pairs data.size=32 model.width=4 batch_size=2 max_steps=2 follows=first"
    changes += " optimizer.name=sgd"
    jaxsod(
        "train", "--config=refiner", "--workdir=run", *(f"--config.{c}" for c in changes.split())
    )
    shutil.rmtree("first")
    jaxsod("export", "--model", "run", "--out", "model")
    photo = scene(50)[0]
    for folder in ("run", "model"):
        np.testing.assert_array_equal(
            api.load(folder, refine=False)(photo), api.load(trained_run)(photo)
        )
    assert not np.array_equal(api.load("run")(photo), api.load(trained_run)(photo))
    np.testing.assert_array_equal(api.load("run")(photo), api.load("model")(photo))

    jaxsod("train", "--config", tiny, "--init-from", "model", "--workdir", "tuned")
    tuned, before = load_model("tuned"), load_model("model")
    chex.assert_trees_all_equal(tuned.later["refiner"].variables, before.later["refiner"].variables)
    assert api.load("tuned").refine

    shutil.rmtree("model/refiner")
    assert "missing" in jaxsod("export", "--model", "model", "--out", "again", status=1)


def test_a_later_stage_must_follow_a_model():
    with pytest.raises(api.UserError, match="follows"):
        config_io.with_overrides(config_io.load_config("refiner"), {"follows": "none"})


@pytest.mark.hub
def test_a_closer_look_starts_from_the_first_stage_with_deaf_new_layers(jaxsod):
    jaxsod("export", "--model", "aanet_dino", "--out", "model", "--without-encoder")
    settings = Path("model/config.json")
    settings.write_text(settings.read_text().replace('"closer",', ""))
    config = config_io.with_overrides(config_io.load_config("closer"), {"init_from": "model"})
    variables, others, _ = start.first_model(config)
    new = [variables["params"]["encoder"].pop(name) for name in ("hint_tokens", "hint_stem")]
    assert not any(layer["kernel"].any() for layer in new)
    chex.assert_trees_all_equal(variables["params"], others["first"].variables["params"])
    assert set(others) == {"first", "refiner"}


@pytest.mark.hub
def test_a_fine_tunes_closer_look_follows_its_first_stage():
    config = config_io.with_overrides(
        config_io.load_config("aanet_dino"), {"init_from": "aanet_dino"}
    )
    assert load_model("aanet_dino").later["closer"].config.trust < 1
    assert start.first_model(config)[1]["closer"].config.trust == 1
