"""What earlier releases wrote must still open. Never regenerate these fixtures: add new ones."""

import shutil
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

import jaxsod
from jaxsod import images
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.overlap import Seen
from jaxsod.inference.stage import Stage
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.formats import FORMAT_VERSION
from jaxsod.runs.loading import load_model
from jaxsod.training.inputs.datasets import open_run_data
from jaxsod.training.optimizers import make_optimizer
from jaxsod.training.start import restored_state

FIXTURES = Path(__file__).parents[1] / "fixtures"


def stored(pattern):
    paths = sorted(FIXTURES.glob(f"format-*/{pattern}/"))
    return pytest.mark.parametrize(
        "folder", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def test_the_current_format_has_fixtures():
    names = [path.name for path in FIXTURES.glob(f"format-{FORMAT_VERSION}/*/")]
    assert {name.partition("-")[0] for name in names} == {"run", "export"}


@stored("*")
def test_a_model_gives_the_map_that_it_gave_then(folder):
    expected = np.load(folder.with_suffix(".npy"))
    saliency = jaxsod.load(folder, refine=False)(FIXTURES / "photo.png")
    assert expected.std() > 0.01
    np.testing.assert_allclose(saliency, expected, atol=2e-4)


@stored("*-refiner")
def test_a_refiner_gives_the_logits_that_it_gave_then(folder):
    tile = images.read_photo(FIXTURES / "photo.png").pixels[:32, :32]
    logits = Stage(load_model(folder).later["refiner"])(np.dstack([tile, tile[..., 0]])[None])
    np.testing.assert_allclose(logits, np.load(folder.with_suffix(".refiner.npy")), atol=1e-3)


@stored("*")
def test_a_model_still_leaves_out_its_training_photos(folder):
    seen, scenes = load_model(folder).trained_on, Catalogue()
    assert seen.sort(scenes.open("scenes:train"))[0].all()
    assert not seen.sort(scenes.open("scenes:test"))[0].any()
    if folder.parent.name != "format-1":  # which knew photos only by their bytes
        by_appearance = Seen(appearances=seen.appearances)
        assert by_appearance.sort(scenes.open("scenes:train"))[0].all()


@stored("run-*")
def test_a_run_opens_whole(folder, tmp_path):
    run = RunFolder(shutil.copytree(folder, tmp_path / "run"))
    config, checkpoints = run.config(), Checkpoints(run.checkpoints)
    run.check_can_hold(config)
    run.check_same_files(open_run_data(config.data, None).fingerprint)
    assert len(run.data().trained_on) == 400
    assert checkpoints.best() == checkpoints.latest() == config.max_steps

    optimizer = make_optimizer(config.optimizer, config.max_steps)
    here = jax.sharding.make_single_device_sharding(jax.devices()[0])
    state = restored_state(config, optimizer, checkpoints, config.max_steps, here)
    chex.assert_tree_all_finite(state)
    counts = [leaf for leaf in jax.tree.leaves(state.optimizer_state) if not leaf.ndim]
    assert {int(count) for count in counts} == {config.max_steps}
