import pytest

from jaxsod import UserError
from jaxsod.data.pairs import find_pairs, list_images, match_names

NAMES = ["a", "b.v2", "c (1)", "café"]
CLUTTER = [".DS_Store", "images/Thumbs.db", "images/._a.jpg", "__MACOSX/images/z.jpg", "notes.txt"]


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
        ("{}.jpg", "masks/{}.png"),
        ("{}.jpg", "{}.png"),
        ("{}.png", "{}_mask.png"),
    ],
)
def test_layouts(tmp_path, photo, mask):
    expected = [(photo.format(name), mask.format(name)) for name in NAMES]
    touch(tmp_path, [*sum(expected, ()), *CLUTTER])
    found = find_pairs(tmp_path)
    assert [(p.photo, p.mask) for p in found.pairs] == [
        (tmp_path / a, tmp_path / b) for a, b in expected
    ]
    assert not found.problems


def test_groups_may_hold_the_role_folders(tmp_path):
    touch(tmp_path, [f"{g}/{f}" for g in ("cats", "dogs") for f in ("images/1.jpg", "masks/1.png")])
    assert [pair.name for pair in find_pairs(tmp_path).pairs] == ["cats/1", "dogs/1"]


def test_train_and_test_folders_are_never_merged(tmp_path):
    touch(
        tmp_path, [f"{g}/{f}" for g in ("train", "test") for f in ("images/1.jpg", "masks/1.png")]
    )
    with pytest.raises(UserError, match="both training and test"):
        find_pairs(tmp_path)


def test_a_stray_jpeg_beside_a_mask_makes_no_second_pair(tmp_path):
    touch(tmp_path, ["images/a.jpg", "masks/a.jpg", "masks/a.png"])
    assert [pair.mask.name for pair in find_pairs(tmp_path).pairs] == ["a.png"]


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
        (["1", "10"], ["10"], {"10": "10"}),
        (["caf\u00e9", "B"], ["cafe\u0301", "b"], {"caf\u00e9": "cafe\u0301", "B": "b"}),
    ],
)
def test_names(wanted, offered, expected):
    assert match_names(wanted, offered) == expected


def test_two_kinds_of_map_are_ambiguous():
    with pytest.raises(UserError, match="unclear which"):
        match_names(["a", "b"], ["a_edge", "a_sal", "b_edge", "b_sal"])


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, ["elsewhere/a.jpg", "set/b.jpg"])
    (tmp_path / "set/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert list(list_images(tmp_path / "set")) == ["b", "link/a"]
