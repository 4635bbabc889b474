"""Finding and downloading the benchmarks. Every address is replaced by a local server's."""

import dataclasses
import functools
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import types
import zipfile

import cv2
import numpy as np
import pytest

from jaxsod import UserError, images
from jaxsod.data.benchmarks import BENCHMARKS, Archive
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.scenes import scene, write_scenes
from jaxsod.training.inputs.records import Records

# Each official archive, with the paths of a photo and of a mask in it.
OFFICIAL = {
    "duts_tr": {"DUTS-TR.zip": ["DUTS-TR/DUTS-TR-Image/{}.jpg", "DUTS-TR/DUTS-TR-Mask/{}.png"]},
    "duts_te": {"DUTS-TE.zip": ["DUTS-TE/DUTS-TE-Image/{}.jpg", "DUTS-TE/DUTS-TE-Mask/{}.png"]},
    "ecssd": {
        "images.zip": ["images/{}.jpg"],
        "ground_truth_mask.zip": ["ground_truth_mask/{}.png"],
    },
    "dut_omron": {
        "DUT-OMRON-image.zip": ["DUT-OMRON-image/{}.jpg"],
        "DUT-OMRON-gt-pixelwise.zip.zip": ["pixelwiseGT-new-PNG/{}.png"],
    },
    "msra10k": {
        "MSRA10K_Imgs_GT.zip": ["MSRA10K_Imgs_GT/Imgs/{}.jpg", "MSRA10K_Imgs_GT/Imgs/{}.png"]
    },
    "icoseg": {
        "CMU_Cornell_iCoseg_dataset.zip": [
            "dataset_public/images/002 Brown Bear/{}.jpg",
            "dataset_public/ground_truth/002 Brown Bear/{}.png",
            "dataset_public/scribbles/002 Brown Bear/{}.png",
        ]
    },
    "pascal_s": {
        "salObj.zip": [
            "datasets/imgs/pascal/{}.jpg",
            "datasets/masks/pascal/{}.png",
            "datasets/imgs/ft/{}.jpg",
            "datasets/masks/ft/{}.png",
        ]
    },
    "hku_is": {"HKU-IS.zip": ["HKU-IS/imgs/{}.png", "HKU-IS/gt/{}.png"]},
    "sod": {"SOD.zip": ["SOD/Imgs/{}.jpg", "SOD/GT/{}.png"]},
}
for part in ("tr", "vd", "te1", "te2", "te3", "te4"):
    OFFICIAL[f"dis5k_{part}"] = {
        "DIS5K.zip": [
            f"DIS5K/DIS-{part.upper()}/{kind}" for kind in ("im/1#Bag#{}.jpg", "gt/1#Bag#{}.png")
        ]
        + ["DIS5K/DIS-TE9/im/{}.jpg", "DIS5K/DIS-TE9/gt/{}.png"]
    }
for part, word in (("tr", "train"), ("te", "test")):
    OFFICIAL[f"hrsod_{part}"] = {
        "HRSOD_release.zip": [
            f"HRSOD_release/HRSOD_{word}{kind}" for kind in ("/{}.jpg", "_mask/{}.png")
        ]
    }
    OFFICIAL[f"uhrsd_{part}"] = {
        f"UHRSD_{part.upper()}_2K.zip": [
            f"UHRSD_{part.upper()}_2K/{kind}" for kind in ("image/{}.jpg", "mask/{}.png")
        ]
    }
DOWNLOADABLE = ["duts_tr", "duts_te", "ecssd", "dut_omron", "msra10k", "icoseg"]


def write_archives(key, folder):
    folder.mkdir(exist_ok=True)
    for name, patterns in OFFICIAL[key].items():
        with zipfile.ZipFile(folder / name, "w") as archive:
            for pattern in patterns:
                archive.writestr(f"__MACOSX/{pattern.format('._0')}", "")
                for seed in range(3):
                    is_photo = pattern.endswith("jpg") or "/imgs/" in pattern
                    pixels = scene(seed)[0 if is_photo else 1]
                    archive.writestr(pattern.format(seed), images.encode(pixels))


def assert_is_the_set(pairs, key):
    assert pairs.count() == f"3 of {BENCHMARKS[key].size:,}"
    for seed, name in enumerate(pairs.names):
        photo, mask = pairs.source.read(name)
        np.testing.assert_array_equal(photo.pixels, scene(seed)[0])
        np.testing.assert_array_equal(mask, scene(seed)[1])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXSOD_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    folder, mishaps = tmp_path / "served", []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if mishaps[:1] == ["503"]:
                return self.send_error(int(mishaps.pop(0)))
            return super().do_GET()

        def copyfile(self, source, target):
            content = source.read()
            target.write(
                content[: len(content) * 95 // 100] if mishaps and mishaps.pop() else content
            )

    monkeypatch.setattr("pooch.core.time", types.SimpleNamespace(sleep=lambda seconds: None))
    handler = functools.partial(Handler, directory=folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(key, *failures):
        mishaps.extend(failures)
        write_archives(key, folder)
        archives = tuple(
            Archive(
                f"http://127.0.0.1:{server.server_port}/{archive.name}",
                archive.sha256 and hashlib.sha256((folder / archive.name).read_bytes()).hexdigest(),
            )
            for archive in BENCHMARKS[key].archives
        )
        monkeypatch.setitem(
            BENCHMARKS, key, dataclasses.replace(BENCHMARKS[key], archives=archives)
        )
        return folder

    yield publish
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("key", DOWNLOADABLE)
def test_downloads_once(serve, key):
    served = serve(key)
    pairs = Catalogue(download=True).open(key)
    assert_is_the_set(pairs, key)
    assert len(Records(pairs, 32)) == 3
    shutil.rmtree(served)
    assert_is_the_set(Catalogue().open(key), key)


@pytest.mark.parametrize(
    ("key", "message"), [("duts_te", "wrong checksum"), ("msra10k", "not send a zip")]
)
def test_a_bad_download_is_not_kept(serve, tmp_path, key, message):
    (archive,) = serve(key).iterdir()
    good = archive.read_bytes()
    archive.write_bytes(good[:-30])
    with pytest.raises(UserError, match=message):
        Catalogue(download=True).open(key)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    archive.write_bytes(good)
    assert_is_the_set(Catalogue(download=True).open(key), key)


def test_a_download_outlasts_a_busy_server_and_a_dropped_connection(serve):
    serve("msra10k", "503", "drop")
    assert_is_the_set(Catalogue(download=True).open("msra10k"), "msra10k")


def test_a_dead_link_says_what_to_fetch_and_where_to_put_it(serve, tmp_path):
    (serve("duts_tr") / "DUTS-TR.zip").unlink()
    with pytest.raises(UserError, match=rf"(?s)404.*Fetch http.*DUTS-TR.zip. Put it in {tmp_path}"):
        Catalogue(tmp_path, download=True).open("duts_tr")


@pytest.mark.parametrize("key", sorted(BENCHMARKS.keys() - DOWNLOADABLE))
def test_manual_sets_say_where_they_come_from(tmp_path, key):
    with pytest.raises(UserError, match=rf"(?s)Fetch.*http.*Put it in {tmp_path}"):
        Catalogue(tmp_path, download=True).open(key)


@pytest.mark.parametrize("key", BENCHMARKS)
@pytest.mark.parametrize(
    "form", ["archive", "unpacked", "in its own folder", "in any folder", "in the archive's name"]
)
def test_official_layouts(tmp_path, key, form):
    data = tmp_path / "data"
    write_archives(key, data)
    for archive in list(data.iterdir()) if form != "archive" else ():
        target = {
            "unpacked": ".",
            "in its own folder": f"sets/{BENCHMARKS[key].title}",
            "in any folder": "downloads",
            "in the archive's name": f"downloads/{archive.stem}",
        }
        shutil.unpack_archive(archive, data / target[form])
        archive.unlink()
    before = sorted(data.rglob("*"))
    assert_is_the_set(Catalogue(data).open(key), key)
    assert sorted(data.rglob("*")) == before


def test_a_collection_called_sod_is_not_the_sod_set(tmp_path):
    write_scenes(tmp_path / "SOD" / "ecssd", range(3))
    assert_is_the_set(Catalogue(tmp_path).open("ecssd"), "ecssd")
    with pytest.raises(UserError, match="SOD was not found"):
        Catalogue(tmp_path).open("sod")


def test_two_copies_that_differ_are_refused(tmp_path):
    for place in ("old", "new"):
        write_scenes(tmp_path / place / "ECSSD", range(3))
    assert_is_the_set(Catalogue(tmp_path).open("ecssd"), "ecssd")
    write_scenes(tmp_path / "new/ECSSD", range(4))
    with pytest.raises(UserError, match=r"(?s)different copies.*new/ECSSD.*old/ECSSD"):
        Catalogue(tmp_path).open("ecssd")


def test_a_tar_file_unpacks_again_if_a_file_is_lost(tmp_path, pairs):
    archive = shutil.make_archive(tmp_path / "mine", "gztar", pairs)
    Catalogue().open(archive).source.masks["00003"].unlink()
    np.testing.assert_array_equal(Catalogue().open(archive).source.read("00003")[1], scene(3)[1])


def tar_with(member_type, pairs, path):
    member = tarfile.TarInfo("pairs/images/extra.png")
    member.type, member.linkname = member_type, "absent.png"
    with tarfile.open(path, "w") as archive:
        archive.add(pairs, "pairs")
        archive.addfile(member)
    return str(path)


@pytest.mark.parametrize("link", [tarfile.LNKTYPE, tarfile.SYMTYPE], ids=["hard", "symbolic"])
def test_a_broken_link_in_a_tar_file_is_named(tmp_path, pairs, link):
    with pytest.raises(UserError, match=r"extra\.png links to a file outside it"):
        Catalogue().open(tar_with(link, pairs, tmp_path / "a.tar"))


def test_a_special_file_in_a_tar_file_is_passed_over(tmp_path, pairs):
    assert len(Catalogue().open(tar_with(tarfile.FIFOTYPE, pairs, tmp_path / "a.tar")).names) == 12


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../../escaped", "")
        archive.writestr(str(tmp_path / "escaped"), "")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../../escaped"), io.BytesIO())
    for name, message in (("a.zip", "holds no pairs"), ("a.tar", "cannot be unpacked")):
        with pytest.raises(UserError, match=message):
            Catalogue().open(str(tmp_path / name))
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("duts_tr", "1,500 of 10,553"),
        ("duts_te", "300 of 5,019"),
        ("ecssd", "1,000"),
        ("ecssd:fold0-train", "900"),
        ("msra10k:test", "7 of 4,000"),
    ],
)
def test_real_copies(shared_data, name, count):
    assert Catalogue(shared_data).open(name).count() == count


@pytest.mark.parametrize("name", ["duts_tr", "duts_te", "ecssd", "{}/SOD-maps/masks"])
def test_real_masks_keep_their_levels(shared_data, name):
    source = Catalogue(shared_data, masks_suffice=True).open(name.format(shared_data)).source
    for image, path in source.masks.items():
        assert (
            cv2.absdiff(source.read_mask(image), cv2.imread(path, cv2.IMREAD_GRAYSCALE)).max() <= 1
        )
