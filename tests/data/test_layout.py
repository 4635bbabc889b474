import pytest

from jaxsod import UserError
from jaxsod.data import names
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.layout import list_images, pair_up, split_by_role

NAMES = ["a", "b.v2", "c (1)", "café"]
CLUTTER = [".DS_Store", "images/Thumbs.db", "images/._a.jpg", "__MACOSX/images/z.jpg", "notes.txt"]


def find_pairs(folder):
    return pair_up(*split_by_role(list_images(folder)))


def touch(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("Imgs/{}.JPG", "GT/{}.PNG"),
        ("im/{}.png", "gt/{}.jpg"),
        ("Set-Image/{}.jpeg", "Set-Mask/{}.bmp"),
        ("wrapper/my photos/images/{}.webp", "wrapper/my photos/ground_truth/{}.png"),
        ("images/group one/{}.jpg", "masks/group one/{}.png"),
        ("images/{}.jpg", "masks/{}_mask.png"),
        ("images/{}_image.jpg", "labels/{}-GT.png"),
        ("images/{}.jpg", "masks/{}.jpg.png"),
        ("images/{}.jpg", "masks/{}_by_hand.png"),
        ("images/{}.jpg", "masks/mask_{}.png"),
        ("images/{}.jpg", "masks/{}.npy"),
        ("train/{}.jpg", "train_masks/{}_mask.gif"),
        ("{}.jpg", "masks/{}.png"),
        ("{}.jpg", "{}.png"),
        ("{}.png", "{}_mask.png"),
    ],
)
def test_layouts(tmp_path, photo, mask):
    expected = [(photo.format(name), mask.format(name)) for name in NAMES]
    touch(tmp_path, [*sum(expected, ()), *CLUTTER])
    found = find_pairs(tmp_path)
    assert list(zip(found.photos.values(), found.masks.values(), strict=True)) == [
        (tmp_path / a, tmp_path / b) for a, b in expected
    ]
    assert not found.problems


def test_groups_may_hold_the_role_folders(tmp_path):
    touch(tmp_path, [f"{g}/{f}" for g in ("cats", "dogs") for f in ("images/1.jpg", "masks/1.png")])
    assert list(find_pairs(tmp_path).photos) == ["cats/1", "dogs/1"]


@pytest.mark.parametrize(
    ("photos", "masks", "parts", "to_give"),
    [
        ("{}/images", "{}/masks", ("train", "test"), "d/train"),
        ("{}/images", "{}/masks", ("training", "testing"), "d/training"),
        ("{}/im", "{}/gt", ("DIS-TR", "DIS-TE1"), "d/DIS-TR"),
        ("{}/images", "{}/masks", ("mine", "ECSSD"), "d/mine"),
        ("all/{}", "all/{}", ("train2017", "val2017"), "d/all/train2017"),
        ("{0}/{0}-Image", "{0}/{0}-Mask", ("DUTS-TR", "DUTS-TE"), "d/DUTS-TR"),
        ("{}-Image", "{}-Mask", ("DUTS-TR", "DUTS-TE"), "d/DUTS-TR-Image+d/DUTS-TR-Mask"),
        ("images/{}", "masks/{}", ("train", "test"), "d/images/train+d/masks/train"),
        ("{}_images", "{}_masks", ("train", "val"), "d/train_images+d/train_masks"),
        ("images{}", "labels{}", ("Tr", "Ts"), "d/imagesTr+d/labelsTr"),
        ("{}/images", "{}/masks", (".", "test"), "d/images+d/masks"),
    ],
)
def test_several_sets_are_never_merged(tmp_path, monkeypatch, photos, masks, parts, to_give):
    monkeypatch.chdir(tmp_path)
    for part, name in zip(parts, ("wanted", "other"), strict=True):
        touch(
            tmp_path, [f"d/{photos.format(part)}/{name}.jpg", f"d/{masks.format(part)}/{name}.png"]
        )
    with pytest.raises(UserError, match="several sets") as error:
        Catalogue().open("d")
    assert to_give in str(error.value).split()
    assert Catalogue().open(to_give).names == ["wanted"]
    assert sorted(pairs.names for pairs in Catalogue().open_each(["d"])) == [["other"], ["wanted"]]


def test_classes_are_not_taken_for_sets(tmp_path):
    touch(tmp_path, [f"{g}/{f}" for g in ("bus", "train") for f in ("images/1.jpg", "masks/1.png")])
    assert Catalogue().open(str(tmp_path)).names == ["bus/1", "train/1"]


def test_test_photos_without_masks_are_no_second_set(tmp_path):
    touch(tmp_path, ["train/a.jpg", "train_masks/a_mask.gif", "test/b.jpg"])
    assert Catalogue().open(str(tmp_path)).names == ["a"]


def test_edges_and_instances_are_not_masks_and_other_rivals_are_refused(tmp_path):
    touch(
        tmp_path, ["Image/a.jpg", *(f"GT_{kind}/a.png" for kind in ("Edge", "Object", "Instance"))]
    )
    assert find_pairs(tmp_path).masks == {"a": tmp_path / "GT_Object/a.png"}
    touch(tmp_path, ["masks/a.png"])
    with pytest.raises(UserError, match=r"PHOTOS\+MASKS"):
        find_pairs(tmp_path)
    assert Catalogue().open(f"{tmp_path}/Image+{tmp_path}/masks").names == ["a"]


def test_a_stray_jpeg_beside_a_mask_makes_no_second_pair(tmp_path):
    touch(tmp_path, ["images/a.jpg", "masks/a.jpg", "masks/a.png"])
    assert [path.name for path in find_pairs(tmp_path).masks.values()] == ["a.png"]


def test_leftovers_are_named(tmp_path):
    touch(tmp_path, ["images/a.jpg", "images/b.jpg", "masks/a.png", "masks/c.png"])
    assert find_pairs(tmp_path).problems == [
        f"{tmp_path}/images/b.jpg has no mask",
        f"{tmp_path}/masks/c.png has no photo",
    ]


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        (["1", "1_2"], ["1_DSS", "1_2_DSS"], {"1": "1_DSS", "1_2": "1_2_DSS"}),
        (
            ["a_mask", "b_mask"],
            ["a_sal_fuse", "b_sal_fuse"],
            {"a_mask": "a_sal_fuse", "b_mask": "b_sal_fuse"},
        ),
        (["1", "2"], ["1_5", "2"], {"2": "2"}),
        (["1", "10"], ["1_epoch_10", "10_epoch_10"], {"1": "1_epoch_10", "10": "10_epoch_10"}),
        (["1", "10"], ["10"], {"10": "10"}),
        (["caf\u00e9", "B"], ["cafe\u0301", "b"], {"caf\u00e9": "cafe\u0301", "B": "b"}),
    ],
)
def test_names(wanted, offered, expected):
    found = names.match(wanted, offered)
    assert {name: match.name for name, (match,) in found.items()} == expected


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, ["elsewhere/a.jpg", "set/b.jpg"])
    (tmp_path / "set/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert list(list_images(tmp_path / "set")) == ["b", "link/a"]
