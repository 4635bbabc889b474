import itertools
import multiprocessing
import os

import chex
import numpy as np
import pytest

from jaxsod import UserError, images
from jaxsod.config import DataConfig
from jaxsod.config_io import load_config, with_overrides
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.scenes import scene
from jaxsod.runtime import device
from jaxsod.training.inputs import pipeline
from jaxsod.training.inputs.augmentation import augment
from jaxsod.training.inputs.examples import Examples
from jaxsod.training.inputs.pipeline import training_batches
from jaxsod.training.inputs.records import Records


@pytest.fixture
def take(pairs, tiny):
    def batches(count, overrides=None, **where):
        config = with_overrides(load_config(str(tiny)), {"data.crop": 32} | (overrides or {}))
        examples = Examples(Catalogue().open(str(pairs)), config.data, config.model.stage)
        return list(itertools.islice(training_batches(examples, config, **where), count))

    return batches


def test_a_batch_depends_only_on_the_seed_and_the_step(take):
    batches = take(7)
    chex.assert_shape([batches[0]["image"], batches[0]["mask"]], [(4, 32, 32, 3), (4, 32, 32)])
    chex.assert_type([batches[0]["image"], batches[0]["mask"]], np.uint8)
    chex.assert_trees_all_equal(take(2, first_step=5), batches[5:])
    assert not np.array_equal(take(1, {"seed": 1})[0]["image"], batches[0]["image"])


def test_each_epoch_holds_every_pair_in_a_new_order(take):
    first, second = np.reshape([batch["index"] for batch in take(6)], (2, 12)).tolist()
    assert sorted(first) == sorted(second) == list(range(12))
    assert first != second


def test_worker_processes_make_the_same_views_and_end_with_the_stream(take, monkeypatch):
    stage = {"model.stage": "refiner", "follows": "any", "data.composites": 0.5}
    expected, before = take(3, stage, first_step=2), set(multiprocessing.active_children())
    monkeypatch.setattr(device, "leaves_cores_free", lambda: True)
    monkeypatch.setattr(pipeline, "thread_map", None)
    chex.assert_trees_all_equal(take(3, stage, first_step=2), expected)
    assert set(multiprocessing.active_children()) <= before


def test_hosts_share_each_batch(take):
    shares = [take(1, first_step=4, host=host, hosts=2)[0]["image"] for host in (0, 1)]
    np.testing.assert_array_equal(np.concatenate(shares), take(5)[4]["image"])


def test_hosts_agree_on_each_batchs_scale(take):
    scales = {"data.crop": None, "data.scales": (0.5, 1, 1.4)}
    sides = [[b["mask"].shape[1] for b in take(12, scales, host=h, hosts=2)] for h in (0, 1)]
    assert sides[0] == sides[1] == [batch["image"].shape[2] for batch in take(12, scales)]
    assert set(sides[0]) == {32, 64, 96}


def test_blanks_have_empty_masks(pairs):
    examples = Examples(Catalogue().open(str(pairs)), DataConfig(size=32, blanks=0.25))
    assert [examples.pair(i)[1].any() for i in range(len(examples))] == [True] * 12 + [False] * 3


@pytest.mark.parametrize("change", ["rotate", "shift", "zoom"])
def test_a_mask_moves_with_its_photo(change):
    mask, config = images.resize(scene(0)[1], 64, 64), DataConfig(size=64, augment=(change,))
    photo, moved = augment(np.dstack([mask] * 3), mask, config, True, np.random.default_rng(0))
    np.testing.assert_array_equal(photo[..., 0], moved)
    assert not np.array_equal(moved, mask[:, ::-1])


def test_records_are_rebuilt_when_a_file_changes_and_stay_soft(pairs):
    path, soft = pairs / "masks/00003.png", scene(3)[1] // 2 + 20
    assert Records(Catalogue().open(str(pairs)), 32)[3][1].max() == 255
    stamp = path.stat()
    images.write_png(path, soft)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    photo, mask = Records(Catalogue().open(str(pairs)), 32)[3]
    np.testing.assert_array_equal(mask, images.resize(soft, 32, 32))
    np.testing.assert_array_equal(photo, images.resize(scene(3)[0], 32, 32))


def test_records_keep_their_order_across_shards(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxsod.tfds._SHARD_BYTES", 256 * 32 * 32 * 4)
    for i, folder in itertools.product(range(512), ("images", "masks")):
        images.write_png(tmp_path / folder / f"{i:03}.png", np.uint8([[i // 2]]))
    records = Records(Catalogue().open(str(tmp_path)), 32)
    assert [records[i][0].max() for i in range(512)] == [i // 2 for i in range(512)]


@pytest.mark.parametrize("with_unpaired", [False, True])
def test_all_bad_files_are_listed_at_once(pairs, with_unpaired):
    (pairs / "images/00001.png").write_bytes(b"not an image")
    images.write_png(pairs / "masks/00002.png", np.zeros((5, 5), np.uint8))
    if with_unpaired:
        (pairs / "masks/00003.png").unlink()
    with pytest.raises(UserError) as error:
        Records(Catalogue().open(str(pairs)), 32)
    assert "00001.png cannot be read" in str(error.value)
    assert "00002.png is 5×5" in str(error.value)
    assert ("00003.png has no mask" in str(error.value)) == with_unpaired
