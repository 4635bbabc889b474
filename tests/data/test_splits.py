import pytest

from jaxsod import UserError
from jaxsod.data.catalogue import Catalogue


def names_in(root, folder, count):
    for i in range(1, count + 1):
        for path in (f"images/{i:04}.jpg", f"masks/{i:04}.png"):
            (root / folder / path).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / path).touch()
    return lambda name: Catalogue(root).open(name).names


def test_folds_are_disjoint_cover_the_set_and_never_move(tmp_path):
    names = names_in(tmp_path, "ECSSD", 1000)
    folds = [names(f"ecssd:fold{k}-test") for k in range(10)]
    assert {len(fold) for fold in folds} == {100}
    assert sorted(name for fold in folds for name in fold) == names("ecssd")
    assert sorted(names("ecssd:fold3-train") + folds[3]) == names("ecssd")
    assert folds[0][:4] == ["0004", "0010", "0021", "0029"]


def test_icoseg_has_450_and_the_rest(tmp_path):
    names = names_in(tmp_path, "iCoSeg", 643)
    assert (len(names("icoseg:train")), len(names("icoseg:test"))) == (450, 193)
    assert sorted(names("icoseg:train") + names("icoseg:test")) == names("icoseg")


@pytest.mark.parametrize("name", ["ecssd:fold10-test", "ecssd:train", "duts_te:test", "icoseg:val"])
def test_an_unknown_split_is_refused(name):
    with pytest.raises(UserError, match="has no split"):
        Catalogue().open(name)


@pytest.mark.parametrize("folds", [2, 7, 23])
def test_any_set_has_disjoint_folds_that_cover_it(tmp_path, folds):
    names, mine = names_in(tmp_path, "mine", 23), tmp_path / "mine"
    tests = [names(f"{mine}:fold{k}of{folds}-test") for k in range(folds)]
    assert sorted(name for test in tests for name in test) == names(str(mine))
    assert {len(test) for test in tests} <= {23 // folds, 23 // folds + 1}
    for k, test in enumerate(tests):
        assert sorted(names(f"{mine}:fold{k}of{folds}-train") + test) == names(str(mine))


def test_ten_folds_of_ecssd_are_its_named_folds(tmp_path):
    names = names_in(tmp_path, "ECSSD", 1000)
    assert names("ecssd:fold4of10-test") == names("ecssd:fold4-test")
    with pytest.raises(UserError, match="count from 0"):
        names("ecssd:fold10of10-test")
