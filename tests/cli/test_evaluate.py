import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from jaxsod import images, load
from jaxsod.data.scenes import scene, write_scenes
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


@pytest.mark.parametrize("refine", [(), ("--refine",)])
def test_it_scores_the_maps_that_predict_writes(jaxsod, refine):
    trained_run = Path(__file__).parents[1] / "fixtures/format-1/run-sdcnet"  # it finds edges
    write_scenes(Path("mine"), range(20, 23))
    for folder in ("images", "masks"):  # one large enough to have its edges refined
        path = Path("mine", folder, "00020.png")
        images.write_png(path, images.resize(images.read_photo(path).pixels, 700, 900))
    model = "--model", trained_run, *refine
    jaxsod(
        "evaluate",
        *model,
        "--data",
        "mine",
        "--out",
        "out",
        "--save-maps",
        "--no-report",
        "--include-trained",
    )
    jaxsod("predict", "mine/images", *model, "--out", "predicted")
    jaxsod("score", "--maps", "predicted", "--masks", "mine", "--no-report")
    for path in Path("predicted").iterdir():
        assert path.read_bytes() == Path("out/maps/mine", path.name).read_bytes()
    assert [scores("out")[0][m] for m in METRICS] == [scores("scores")[0][m] for m in METRICS]

    logits = load(trained_run).logits(images.read_photo("mine/images/00020.png"))
    own = 255 * cv2.resize(1 / (1 + np.exp(-logits)), (900, 700))
    differs = abs(images.read_map("predicted/00020.png") - own).max() > 0.51
    assert scores("out")[0]["refined"] == differs == bool(refine)


def test_results_accumulate_and_only_ours_are_replaced(jaxsod, trained_run):
    write_scenes(Path("a"), range(20, 23)), write_scenes(Path("b"), range(30, 32))
    Path("paper/maps/a").mkdir(parents=True)
    theirs = [Path("paper/table.tex"), Path("paper/maps/a/figure.png")]
    for path in theirs:
        path.write_text("mine")
    command = "evaluate", "--model", trained_run, "--out", "paper", "--save-maps", "--data"
    jaxsod(*command, "a"), jaxsod(*command, "b")
    assert [(entry["dataset"], entry["images"]) for entry in scores("paper")] == [
        ("b", 2),
        ("a", 3),
    ]

    for folder in ("images", "masks"):
        Path("a", folder, "00020.png").unlink()
    Path("paper/table.md").write_text("edited")
    jaxsod(*command, "a")
    assert [(entry["dataset"], entry["images"]) for entry in scores("paper")] == [
        ("a", 2),
        ("b", 2),
    ]
    assert [path.read_text() for path in (*theirs, Path("paper/table.md"))] == [
        "mine",
        "mine",
        "edited",
    ]
    assert sorted(p.stem for p in Path("paper/maps/a").iterdir()) == ["00021", "00022", "figure"]
    assert Path("paper/table.jaxsod.tex").read_text().count(r"\multicolumn") == 2
    assert len(Path("paper/per_image.csv").read_text().splitlines()) == 1 + 2 + 2

    Path("paper/maps/b/00030.png").write_text("retouched")
    assert "00030.png" in jaxsod(*command, "b", status=1)


def test_several_models_and_models_of_one_name_each_get_a_row(jaxsod, trained_run):
    for folder in ("a", "b"):
        shutil.copytree(trained_run, f"{folder}/run")
    options = "--no-report", "--save-maps"
    printed = jaxsod("evaluate", "--model", "a/run", "--model", "b/run", *options)
    assert printed.count("masks white on black") == 1  # the set is read and checked once
    assert [entry["maps"] for entry in scores("scores")] == ["maps/a/unseen", "maps/b/unseen"]
    assert scores("scores")[1]["differences"]["mae"]["value"] == 0
    for model in ("a/run", "b/run", "b/run"):
        jaxsod("evaluate", "--model", model, "--out", "out", *options)
    found = [(entry["method"], entry["maps"]) for entry in scores("out")]
    assert found == [("run (2)", "maps/run/unseen"), ("run", "maps/unseen")]


def test_a_models_cost_is_in_the_table_and_it_is_scored_again_only_if_it_changed(
    jaxsod, trained_run
):
    shutil.copytree(trained_run, "run")
    command = (
        "evaluate",
        "--out",
        "out",
        "--model",
        Path(__file__).parents[1] / "fixtures/format-2/export-sdcnet",
    )
    write_scenes(Path("mine"), range(500, 503))
    jaxsod(*command, "--data", "mine")
    (first,) = scores("out")
    printed = jaxsod(*command, "run", "--data", "mine")
    assert "export-sdcnet is unchanged" in printed
    assert scores("out")[0] == first

    tiny = scores("out")[1]
    convolutions = {(8, 3 * 3 * 3 * 4), (4, 4 * 4), (2, 4)}  # each map's side, and the weights
    assert tiny["parameters"] == sum(weights for _, weights in convolutions) + 4 * 4 + 1
    assert tiny["flops"] > sum(2 * (side - 1) ** 2 * weights for side, weights in convolutions)
    row = list(csv.DictReader(Path("out/table.csv").read_text().splitlines()))[1]
    assert (float(row["Params (M)"]), float(row["GFLOPs"])) == (
        tiny["parameters"] / 1e6,
        tiny["flops"] / 1e9,
    )
    assert float(row["Images/s"]) == tiny["images_per_second"] > 0

    images.write_png(Path("mine/masks/00500.png"), np.flipud(scene(500)[1]))
    assert "unchanged" not in jaxsod(*command, "--data", "mine", "--no-report")
    assert scores("out")[0]["mae"] != first["mae"]


def test_a_read_only_run_is_refused_before_any_work(jaxsod, trained_run, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: not Path(path).is_relative_to(trained_run))
    monkeypatch.setattr(images, "read_photo", lambda _: pytest.fail("it began to work"))
    assert "not a folder that you can write to" in jaxsod(
        "evaluate", "--model", trained_run, status=1
    )


def test_copies_saved_anew_are_left_out_by_a_run_and_by_its_export(jaxsod, trained_run):
    write_scenes(Path("mine"), range(20, 23))
    for seed, (extension, change) in enumerate(
        [
            ("JPEG", lambda pixels: pixels),
            ("PNG", lambda pixels: images.resize(pixels, 300, 400)),
            ("WEBP", lambda pixels: images.resize(pixels, 80, 80)),
            ("PNG", np.fliplr),
        ]
    ):
        photo, mask = map(change, scene(seed))
        Path(f"mine/images/{seed}.{extension}").write_bytes(images.encode(photo, extension))
        images.write_png(Path(f"mine/masks/{seed}.png"), mask)
    jaxsod("export", "--model", trained_run, "--out", "export")
    jaxsod("evaluate", "--model", trained_run, "export", "--data", "mine", "--no-report")
    assert [(entry["images"], entry["full_size"]) for entry in scores("scores")] == [(3, 7)] * 2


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
