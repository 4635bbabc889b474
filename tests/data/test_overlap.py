import io

import numpy as np
import pytest
from PIL import Image

from jaxsod import images
from jaxsod.config import DataConfig
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.overlap import Seen, shared, unseen
from jaxsod.data.scenes import scene, write_scenes
from jaxsod.images import appearance
from jaxsod.training.inputs.datasets import open_run_data


def write_copies(folder, seeds):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        photo, mask = (images.resize(pixels, 200, 200) for pixels in scene(seed))
        (folder / f"images/copy{seed}.jpg").write_bytes(images.encode(photo, "JPEG"))
        images.write_png(folder / f"masks/copy{seed}.png", mask)


def appearances(photos):
    return np.array([appearance.appearance(images.read_photo(p).visible()) for p in photos])


def test_an_official_test_set_keeps_every_image_after_an_official_training_set(tmp_path):
    write_scenes(tmp_path / "DUTS-TR", range(6)), write_scenes(tmp_path / "ECSSD", range(5, 9))
    write_copies(tmp_path / "ECSSD", [0, 1]), write_copies(tmp_path / "mine", [8])
    catalogue = Catalogue(tmp_path)
    test, official = catalogue.open("ecssd"), Seen.of(catalogue.open("duts_tr"))
    kept = unseen(test, official)
    assert (kept.names, kept.look_alikes) == (test.names, 3)

    fine_tuned = official | Seen.of(catalogue.open(str(tmp_path / "mine")))
    assert set(test.names) - set(unseen(test, fine_tuned).names) == {"00008"}
    by_path = Seen.of(catalogue.open(str(tmp_path / "DUTS-TR")))
    assert unseen(test, by_path).names == ["00006", "00007", "00008"]
    assert official.sort(catalogue.open("duts_tr"))[0].all()


def test_a_fold_is_official_only_for_its_own_test_part(tmp_path):
    write_scenes(tmp_path / "ECSSD", range(10)), write_copies(tmp_path / "ECSSD", range(10))
    catalogue = Catalogue(tmp_path)
    seen = Seen.of(catalogue.open("ecssd:fold0-train"))
    assert len(unseen(catalogue.open("ecssd:fold0-test"), seen).names) == 2
    assert seen.sort(catalogue.open("ecssd:fold1-test"))[0].all()


@pytest.mark.parametrize("copies", [3, 20])
def test_no_held_out_photo_is_trained_on_in_another_form(tmp_path, copies):
    write_scenes(tmp_path, range(20)), write_copies(tmp_path, range(copies))
    data = open_run_data(DataConfig(train=str(tmp_path), held_out=10), None)
    train, validation = (
        {int(name.removeprefix("copy")) for name in pairs.names}
        for pairs in (data.train, data.validation)
    )
    assert not train & validation
    assert train | validation == set(range(20))


def test_blank_photos_are_not_copies_of_each_other():
    blanks = appearances([np.full((40, 40), level, np.uint8) for level in (0, 90)])
    assert appearance.look_alikes(blanks[:1], blanks[1:]) == [-1]


def test_the_search_finds_what_comparing_all_pairs_would():
    rng = np.random.default_rng(0)
    among = rng.integers(256, size=(100_000, appearance.BYTES), dtype=np.uint8)
    flips = np.packbits(
        rng.random((2000, 512)).argsort(axis=1) < np.repeat([28, 41], 1000)[:, None], 1
    )
    found = appearance.look_alikes(among[:2000] ^ flips, among)
    assert found.tolist() == [*range(1000), *[-1] * 1000]


def test_real_copies_are_found_and_real_different_photos_are_not(shared_data):
    cars = sorted((shared_data / "cutouts/cars/images").iterdir())
    photos = cars + sorted((shared_data / "ECSSD/images").iterdir())[:30]
    originals, copies = appearances(photos), []
    for i, path in enumerate(photos):
        assert appearance.look_alikes(originals[i : i + 1], np.delete(originals, i, 0)) == [-1]
        with Image.open(path) as photo:
            photo.reduce(3).save(copy := io.BytesIO(), "JPEG", quality=60)
        copies.append(copy.getvalue())
    assert appearance.look_alikes(appearances(copies), originals).tolist() == list(
        range(len(photos))
    )
    assert not shared(*map(Catalogue(shared_data).open, ("duts_te", "msra10k")))
