import dataclasses
import functools
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxsod import register_encoder, registry
from jaxsod.config_io import load_config, with_overrides
from jaxsod.data.catalogue import Catalogue
from jaxsod.models import frozen_variables
from jaxsod.models.encoders import dinov2, weights
from jaxsod.runs.loading import load_model
from jaxsod.training.inputs.examples import Examples
from jaxsod.training.inputs.feature_cache import FeatureCache


@pytest.fixture(autouse=True)
def small_trunk(monkeypatch):
    """DINOv2 at one narrow block, with seeded weights."""

    def load(name, shapes, local_file):
        draw = np.random.default_rng(0).standard_normal
        return jax.tree.map(lambda leaf: 0.2 * draw(leaf.shape, np.float32), shapes)

    monkeypatch.setattr(weights, "load", load)
    trunk = functools.partial(dinov2.Trunk, width=64, blocks=(1,))
    register_encoder(
        "one_block", dataclasses.replace(registry.encoders["dinov2_small"], trunk=trunk)
    )


SMALL = {
    "data.train": "pairs",
    "data.test": "",
    "data.size": "64",
    "data.blanks": "0.2",
    "model.encoder": "one_block",
    "model.encoder_width": "16",
    "model.width": "4",
    "model.pfem": "false",
    "model.aam": "false",
    "model.aam_d": "false",
    "optimizer.name": "sgd",
    "optimizer.learning_rate": "0.1",
    "batch_size": "4",
    "max_steps": "6",
    "log_every": "1",
}


def test_cached_and_uncached_training_agree_and_the_trunk_can_then_be_trained(jaxsod, pairs):
    options = [f"--config.{name}={value}" for name, value in SMALL.items()]
    losses = {}
    for cached in ("true", "false"):
        choice = f"--config.data.cache_features={cached}", "--workdir", cached
        printed = jaxsod("train", "--config", "aanet_dino", *options, *choice)
        assert ("Caching features of 26 views: 53.2kB" in printed) == (cached == "true")
        lines = map(json.loads, Path(cached, "metrics.jsonl").read_text().splitlines())
        losses[cached] = [line.get("loss") or line["validation/loss"] for line in lines]
    assert losses["true"] == pytest.approx(losses["false"], rel=3e-3)

    thaw = "--init-from", "true", "--config.model.train_trunk=true", "--workdir", "thawed"
    jaxsod("train", "--config", "aanet_dino", *options, *thaw)
    before, after = load_model("true").variables["frozen"], load_model("thawed").variables["params"]
    moved = jax.tree.map(lambda a, b: abs(a - b).max(), before["trunk"], after["trunk"])
    assert 0 < moved["block1"]["fc1"]["kernel"] < 0.1


def test_features_follow_the_photo_the_view_and_the_weights(pairs):
    config = with_overrides(load_config("aanet_dino"), SMALL | {"data.blanks": "0"})
    frozen = frozen_variables(config.model)

    def cache(frozen):
        return FeatureCache(config, frozen, Examples(Catalogue().open(str(pairs)), config.data))

    before = cache(frozen)
    assert not np.array_equal(before(0, False), before(0, True))
    assert not np.array_equal(
        before(0, False), cache(jax.tree.map(lambda w: 0.9 * w, frozen))(0, False)
    )
    for folder in ("images", "masks"):
        shutil.copy(pairs / folder / "00001.png", pairs / folder / "00000.png")
    np.testing.assert_array_equal(cache(frozen)(0, False), before(1, False))
