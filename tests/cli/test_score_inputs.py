"""Maps and masks as people keep them. Each must score as the clean files do, or be refused."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from jaxsod import images, score
from jaxsod.data.scenes import scene

PHOTOS, MASKS = zip(*map(scene, range(8)), strict=True)
MAPS = [cv2.GaussianBlur(np.roll(mask, 5, axis=1), (0, 0), 2) for mask in MASKS]
CLEAN = score(MAPS, MASKS).metrics


def save(pattern, arrays, **options):
    for i, array in enumerate(arrays):
        path = Path(pattern.format(f"im{i}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, array)
        else:
            Image.fromarray(array).save(path, **options)


@pytest.fixture
def run(jaxsod):
    save("masks/{}.png", MASKS)

    def run(*options, maps="maps", masks="masks", status=0):
        command = "score", "--maps", maps, "--masks", masks, "--no-report", "--workers=1"
        return jaxsod(*command, *options, status=status)

    return run


def rows():
    return json.loads(Path("scores/scores.json").read_text())


def assert_clean(row):
    assert {metric: row[metric] for metric in CLEAN} == CLEAN


def transparent_row(saliency):
    alpha = np.full_like(saliency, 255)
    alpha[0] = 0
    return np.dstack([saliency, saliency, saliency, alpha])


@pytest.mark.parametrize(
    ("pattern", "change", "options"),
    [
        ("{}.png", transparent_row, {}),
        ("{}.png", np.copy, {"transparency": 0}),
        ("{}.png", np.copy, {"transparency": 255}),
        ("{}.png", lambda m: np.dstack([m, np.full_like(m, 100)]), {}),
        ("{}.png", lambda m: np.dstack([m, m, m, (m > 0) * np.uint8(255)]), {}),
        ("{}.png", lambda m: np.dstack([m | 255, m]), {}),
        ("{}.png", lambda m: np.dstack([m, 0 * m, 0 * m]), {}),
        ("{}.tif", lambda m: m / np.float32(255) * np.float32(1.000001), {}),
        ("{}.tif", np.float32, {}),
        ("{}.npy", lambda m: m[None] / 255, {}),
        ("pred_{}.png", np.copy, {}),
        ("DSS-{}_sal.png", np.copy, {}),
        ("epoch 9/{}.png", np.copy, {}),
    ],
)
def test_forms_of_map(run, pattern, change, options):
    save(f"maps/{pattern}", map(change, MAPS), **options)
    run()
    assert_clean(*rows())


@pytest.mark.parametrize(
    ("extension", "change", "message"),
    [
        ("tif", lambda m: m / np.float32(20) - 6, "Logits need a sigmoid"),
        ("npy", lambda m: m / 20, "Logits need a sigmoid"),
        ("png", lambda m: cv2.applyColorMap(m, cv2.COLORMAP_JET), "heat map"),
        ("png", lambda m: cv2.applyColorMap(m, cv2.COLORMAP_HOT), "heat map"),
        ("jpg", lambda m: cv2.applyColorMap(m, cv2.COLORMAP_INFERNO), "heat map"),
        ("png", np.invert, "--salient-in-maps=black"),
    ],
)
def test_maps_that_would_be_misread_are_refused(run, extension, change, message):
    save(f"maps/{{}}.{extension}", map(change, MAPS))
    assert message in run(status=1)


def test_inverted_files_score_once_that_is_stated(run):
    save("maps/{}.png", map(np.invert, MAPS)), save("masks/{}.png", map(np.invert, MASKS))
    assert "--salient=black" in run(status=1)
    share = np.mean([np.mean(mask > 128) for mask in MASKS])
    printed = run("--salient=black", "--salient-in-maps=black")
    assert f"masks: 8 pairs, masks black on white, as stated, {share:.1%} foreground." in printed
    assert_clean(*rows())


@pytest.mark.parametrize(
    ("maps", "others"),
    [
        ("{}_pred.png", {"{}_gt.png": MASKS}),
        ("{}.png", {"gt_{}.png": MASKS}),
        ("{}_DSS.png", {"{}.jpg": PHOTOS}),
        ("{}_DSS.png", {"{}.png": PHOTOS, "{}-GT.png": MASKS}),
        ("{}.png", {"{}.jpg": PHOTOS}),
        ("{}_DSS.png", {"{}.png": MASKS}),
        ("{}_out.png", {"{}.jpg": PHOTOS, "{}_mask.png": MASKS}),
        ("{}.png", {"{}.npy": MASKS}),
    ],
)
def test_photos_and_truth_among_the_maps_are_passed_over(run, maps, others):
    for pattern, arrays in ({maps: MAPS} | others).items():
        save(f"maps/{pattern}", arrays)
    run()
    assert_clean(*rows())


@pytest.mark.parametrize("files", [{"{}_gt.png": MASKS}, {"{}.jpg": PHOTOS, "{}.png": MASKS}])
def test_a_copy_of_the_truth_is_not_taken_for_maps(run, files):
    for pattern, arrays in files.items():
        save(f"maps/{pattern}", arrays)
    assert "as ground truth" in run(status=1)


def test_sets_of_any_name_get_a_row_each_in_a_folder_called_datasets(run):
    for name in "AB":
        save(f"datasets/{name}/masks/{{}}.png", MASKS), save(f"maps/{name}/{{}}.png", MAPS)
    run(masks="datasets")
    assert [(row["dataset"], row["images"]) for row in rows()] == [("A", 8), ("B", 8)]


def test_maps_and_masks_may_share_a_folder(run):
    save("all/{}.jpg", PHOTOS), save("all/{}_gt.png", MASKS)
    assert "has no map" in run(maps="all", masks="all", status=1)
    save("all/{}_pred.png", MAPS)
    assert "passed over *_gt.png, as ground truth" in run(maps="all", masks="all")
    assert_clean(*rows())


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("{}_sal.png", "{}_edge.png", 8),
        ("{}_DSS.png", "{}.png", 8),
        ("{}_DSS.png", "{}.png", 3),
        ("{}_pred.png", "{}_mask.png", 8),
        ("{}.tif", "{}.png", 8),
    ],
)
def test_two_candidates_for_a_map_are_refused(run, first, second, count):
    save(f"maps/{first}", MAPS[:count]), save(f"maps/{second}", map(np.flipud, MAPS))
    assert "unclear which" in run(status=1)


def test_a_benchmarks_name_never_means_a_folder(run):
    save("ecssd/{}.png", MAPS)
    save("data/ECSSD/images/{}.jpg", PHOTOS), save("data/ECSSD/gt/{}.png", MASKS)
    assert "./ecssd" in run("--data-dir", ".", maps="ecssd", masks="ecssd")
    assert_clean(*rows())


@pytest.mark.parametrize("masks", ["data/SOD", "sod"])
def test_a_set_that_holds_only_masks(run, masks):
    save("maps/{}.png", MAPS), save("data/SOD/gt/{}.png", MASKS)
    run("--data-dir", "data", masks=masks)
    assert_clean(*rows())


@pytest.mark.parametrize("layout", ["{}/gt", "{}", "GT/{}"])
def test_each_set_in_a_folder_gets_a_row(run, layout):
    for count, name, spelt in (
        (8, "ECSSD", "ecssd"),
        (5, "DUT-OMRON", "DUT-O"),
        (3, "mine", "mine"),
    ):
        save(f"sets/{layout.format(name)}/{{}}.png", MASKS[:count])
        save(f"maps/{spelt}/{{}}.png", MAPS[:count])
    run(masks="sets")
    found = [(row["method"], row["dataset"], row["images"]) for row in rows()]
    assert found == [("maps", "DUT-OMRON", 5), ("maps", "ECSSD", 8), ("maps", "mine", 3)]
    assert_clean(rows()[1])


def test_no_option_that_is_given_twice_is_dropped(run, capsys):
    save("maps/{}.png", MAPS), save("few/{}.png", MASKS[:3])
    run("--masks", "few")
    assert [(row["dataset"], row["images"]) for row in rows()][1:] == [("few", 3)]
    assert_clean(rows()[0])
    with pytest.raises(SystemExit):
        run("--out", "a", "--out", "b")
    assert "--out is given twice" in capsys.readouterr().err


def test_another_programs_scores_are_kept(run):
    save("maps/{}.png", MAPS)
    Path("scores").mkdir()
    Path("scores/scores.json").write_text('[{"mine": 1}]')
    assert "not written by jaxsod" in run(status=1)
    assert rows() == [{"mine": 1}]


def test_a_report_from_before_the_ledger_is_brought_up_to_date(jaxsod):
    save("maps/{}.png", MAPS), save("a/{}.png", MASKS), save("b/{}.png", MASKS)
    jaxsod("score", "--maps", "maps", "--masks", "a")
    shutil.rmtree("scores/.jaxsod")
    old = [{key: value for key, value in row.items() if key != "source"} for row in rows()]
    Path("scores/scores.json").write_text(json.dumps(old))
    Path("scores/table.tex").write_text("edited since")
    jaxsod("score", "--maps", "maps", "--masks", "b")
    assert Path("scores/table.md").read_text().count("↑") == 2 * 3
    assert Path("scores/table.tex").read_text() == "edited since"
    assert images.read_photo("scores/pr_curve.png").pixels.std() > 0
