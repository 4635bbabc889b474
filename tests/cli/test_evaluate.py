import json
import shutil
from pathlib import Path

import pytest

from jaxsod import images
from jaxsod.data.scenes import write_scenes
from jaxsod.metrics import METRICS


def scores(folder):
    return json.loads(Path(folder, "scores.json").read_text())


def test_bare_evaluate_takes_the_newest_run_and_its_test_sets(jaxsod, trained_run):
    assert "no trained run" in jaxsod("evaluate", status=1)
    for name in ("b-old", "a-new"):
        shutil.copytree(trained_run, f"runs/{name}")
    Path("runs/a-new/checkpoints/12").touch()
    printed = jaxsod("evaluate")
    assert "runs/a-new, step 12 (its last)" in printed
    assert "not found: hku_is" in printed
    (entry,) = scores("runs/a-new/evaluation")
    assert (entry["method"], entry["images"]) == ("a-new", 5)
    assert entry.keys() >= set(METRICS)
    assert Path("runs/a-new/evaluation/report.html").is_file()


def test_it_scores_the_maps_that_predict_writes(jaxsod, trained_run):
    write_scenes(Path("mine"), range(20, 23))
    for folder in ("images", "masks"):  # one large enough to have its edges refined
        path = Path("mine", folder, "00020.png")
        images.write_png(path, images.resize(images.read_photo(path).pixels, 700, 900))
    model = "--model", trained_run
    jaxsod("evaluate", *model, "--data", "mine", "--out", "out", "--save-maps", "--no-report")
    jaxsod("predict", "mine/images", *model, "--out", "predicted")
    jaxsod("score", "--maps", "predicted", "--masks", "mine", "--no-report")
    for path in Path("predicted").iterdir():
        assert path.read_bytes() == Path("out/maps/mine", path.name).read_bytes()
    assert [scores("out")[0][m] for m in METRICS] == [scores("scores")[0][m] for m in METRICS]


def test_at_input_size_is_scoring_pairs_that_were_saved_at_that_size(jaxsod, trained_run):
    for folder in ("large", "small"):
        write_scenes(Path(folder), range(20, 23))
    for path in Path("small").rglob("*.png"):
        images.write_png(path, images.resize(images.read_photo(path).pixels, 64, 64))
    shutil.copytree(trained_run, "run")
    jaxsod("evaluate", "--model", "run", "--data", "small", "--no-report")
    jaxsod("evaluate", "--model", "run", "--data", "large", "--no-report", "--at-input-size")
    (expected,), (found,) = scores("run/evaluation"), scores("run/evaluation-64")
    assert found == expected | {"dataset": "large at 64×64"}


def test_training_images_are_left_out_under_any_name(jaxsod, trained_run):
    write_scenes(Path("data/ECSSD"), range(8, 15))
    for folder in ("images", "masks"):
        Path("data/ECSSD", folder, "00008.png").rename(f"data/ECSSD/{folder}/renamed.png")
    command = "evaluate", "--model", trained_run, "--out", "out", "--no-report"
    printed = jaxsod(*command, "--data", "ecssd", "--data-dir", "data")
    assert "left out 4 images" in printed
    assert "3 of 1,000" in printed
    jaxsod(*command, "--data", "data/ECSSD", "--include-trained")
    assert scores("out")[0]["images"] == 7
    assert "every image" in jaxsod(*command, "--data", trained_run.parents[1] / "pairs", status=1)


@pytest.mark.parametrize("damage", ["config", "version", "checkpoint"])
def test_a_damaged_run_says_so(jaxsod, trained_run, damage):
    shutil.copytree(trained_run, "run")
    config = Path("run/config.json")
    if damage == "config":
        config.write_text(config.read_text()[:100])
    elif damage == "version":
        config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    else:
        for path in Path("run/checkpoints/12/variables").rglob("d/*"):
            path.write_bytes(path.read_bytes()[:10])
    expected = "Upgrade jaxsod" if damage == "version" else "damaged"
    assert expected in jaxsod("evaluate", "--model", "run", status=1)
