import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from jaxsod import UserError, load
from jaxsod.data.scenes import scene


def test_an_export_is_the_same_model_without_local_paths(jaxsod, trained_run):
    jaxsod("export", "--model", trained_run, "--out", "model")
    assert sorted(path.name for path in Path("model").iterdir()) == [
        "config.json",
        "model.safetensors",
    ]
    exported, original = load("model"), load(trained_run)
    np.testing.assert_array_equal(exported(scene(0)[0]), original(scene(0)[0]))
    assert exported.model.trained_on.digests == original.model.trained_on.digests
    np.testing.assert_equal(
        exported.model.trained_on.appearances, original.model.trained_on.appearances
    )
    assert json.loads(Path("model/config.json").read_text())["test_sets"] == ["hku_is"]
    assert "not empty" in jaxsod("export", "--model", trained_run, "--out", "model", status=1)


def test_half_the_bits_give_nearly_the_same_masks(jaxsod, trained_run):
    jaxsod("export", "--model", trained_run, "--out", "whole")
    jaxsod("export", "--model", trained_run, "--out", "half", "--half")
    stored = safetensors.numpy.load_file("half/model.safetensors")
    assert {x.dtype.name for name, x in stored.items() if name.endswith("kernel")} == {"float16"}
    np.testing.assert_allclose(load("half")(scene(0)[0]), load("whole")(scene(0)[0]), atol=1 / 255)


def test_a_truncated_or_foreign_model_says_so(jaxsod, trained_run):
    jaxsod("export", "--model", trained_run, "--out", "model")
    weights = Path("model/model.safetensors")
    for content, message in (
        (weights.read_bytes()[:-100], "truncated"),
        (safetensors.numpy.save({"fc.weight": np.zeros(3)}), "another network"),
    ):
        weights.write_bytes(content)
        with pytest.raises(UserError, match=message):
            load("model")
    Path("model/config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UserError, match="not written by jaxsod"):
        load("model")
    with pytest.raises(UserError, match="is not a model"):
        load("nowhere")
