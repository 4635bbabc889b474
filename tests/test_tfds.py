import pickle
import subprocess
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image

import jaxsod.tfds
from jaxsod.data.benchmarks import BENCHMARKS
from jaxsod.data.scenes import scene, write_scenes


def test_tests_prepare_nothing_in_the_users_folder():
    assert "tensorflow_datasets" not in tfds.builder("salient_objects").data_path.parts


def test_a_benchmark_by_name_at_its_own_size_in_another_process(tmp_path, monkeypatch):
    write_scenes(tmp_path / "ECSSD", range(3))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scene(1)[0])).save(tmp_path / "ECSSD/images/00001.png", exif=exif)
    Image.fromarray(scene(2)[1] > 0).save(tmp_path / "ECSSD/masks/00002.png")
    monkeypatch.setenv("JAXSOD_DATA", str(tmp_path))
    source = tfds.data_source("salient_objects/ecssd", split="test", data_dir=tmp_path / "tfds")
    assert [example["name"] for example in source] == [b"00000", b"00001", b"00002"]
    program = (
        "import pickle, sys; source = pickle.load(sys.stdin.buffer); examples = list(source);"
        "assert not {'tensorflow', 'jax'} & set(sys.modules);"
        "pickle.dump(examples, sys.stdout.buffer)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(source))
    np.testing.assert_equal(
        [(example["image"], example["mask"]) for example in pickle.loads(output)],
        [scene(seed) for seed in range(3)],
    )


def test_official_splits_from_a_manual_folder(tmp_path):
    write_scenes(tmp_path / "MSRA10K", range(5))
    options = {"download_config": tfds.download.DownloadConfig(manual_dir=tmp_path)}
    splits = tfds.data_source(
        "salient_objects/msra10k", data_dir=tmp_path / "tfds", download_and_prepare_kwargs=options
    )
    assert {name: len(source) for name, source in splits.items()} == {"train": 3, "test": 2}


def test_every_benchmark_is_a_config_and_a_missing_one_says_what_to_fetch(tmp_path):
    assert jaxsod.tfds.SalientObjects.builder_configs.keys() == BENCHMARKS.keys()
    assert tfds.builder("salient_objects", data_dir=tmp_path).builder_config.name == "duts_tr"
    with pytest.raises(jaxsod.UserError, match="Fetch DIS5K"):
        tfds.data_source("salient_objects/dis5k_vd", data_dir=tmp_path)
