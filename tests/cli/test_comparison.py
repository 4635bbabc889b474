"""A paper's comparison: methods by sets."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from jaxsod import images, score
from jaxsod.data.scenes import scene, write_scenes
from jaxsod.evaluation import folders
from jaxsod.reports import examples, plots

SETS = {"duts_te": "DUTS-TE", "dut_omron": "DUT-OMRON", "ecssd": "ECSSD"}
# Each method's error in pixels, and how it spells the sets. The last has no DUT-OMRON.
METHODS = {
    "Far": (9, ("DUTS", "DUT-O", "ecssd")),
    "Near": (1, ("duts_te", "dut_omron", "ECSSD")),
    "Third": (5, ("results/DUTS-test", None, "results/ECSSD")),
}


def seeds_of(key):
    return range(10 * list(SETS).index(key), 10 * list(SETS).index(key) + 8)


def maps_of(key, shift):
    return [np.roll(scene(seed)[1], shift, axis=1) for seed in seeds_of(key)]


def write_method(name, shift, spellings):
    for key, spelling in zip(SETS, spellings, strict=True):
        for seed, saliency in (
            zip(seeds_of(key), maps_of(key, shift), strict=True) if spelling else ()
        ):
            images.write_png(Path(name, spelling, f"{seed:05}.png"), saliency)


@pytest.fixture
def compare(jaxsod, monkeypatch):
    for key, title in SETS.items():
        write_scenes(Path("data", title), seeds_of(key))
    for name, method in METHODS.items():
        write_method(name, *method)

    def run(*options, figures=False, status=0):
        with monkeypatch.context() as patch:
            for module in () if figures else (plots, examples):  # they take most of the time
                patch.setattr(module, "figure_files", lambda name, draw: {})
            return jaxsod("score", "--data-dir", "data", "--workers=1", *options, status=status)

    return run


@pytest.fixture
def scored(monkeypatch):
    """The methods and sets whose maps are really scored."""
    calls, real = [], folders._score

    def spy(job, title, workers):
        calls.extend((maps.method, title) for maps in job.methods)
        return real(job, title, workers)

    monkeypatch.setattr(folders, "_score", spy)
    return calls


def table(name="table.csv"):
    return list(csv.DictReader(Path("scores", name).read_text().splitlines()))


def latex_rows():
    lines = Path("scores/table.tex").read_text().partition("\\midrule\n")[2].splitlines()
    rows = [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]
    return {row[0]: row[1:] for row in rows}


def test_three_methods_on_three_sets(compare):
    options = "--maps", "Third", "Ours=Near", "Far", "--masks", *SETS, "--metrics", "mae", "hce"
    assert "No maps of dut_omron from Third" in compare(*options, "--significance", figures=True)
    assert [row["method"] for row in table()] == ["Third", "Ours", "Far"]
    for row, name in zip(table(), ("Third", "Near", "Far"), strict=True):
        for key, spelling in zip(SETS, METHODS[name][1], strict=True):
            expected = score(maps_of(key, METHODS[name][0]), maps_of(key, 0), metrics=["hce"])
            for metric in ("mae", "hce"):
                assert row[f"{key} {metric}"] == (str(expected[metric]) if spelling else "")

    mae = {row["method"]: f"{float(row['duts_te mae']):.3f}"[1:] for row in table()}
    rows = latex_rows()
    assert rows["Ours"][0] == rf"\textbf{{{mae['Ours']}}}\rlap{{$^\dagger$}}"
    assert rows["Third"][0] == rf"\underline{{{mae['Third']}}}"
    assert rows["Far"][0] == rf"\textit{{{mae['Far']}}}"
    assert rows["Third"][2:4] == ["--", "--"]
    markdown = Path("scores/table.md").read_text()
    assert "| DUTS-TE (8 of 5,019) M↓ | DUTS-TE (8 of 5,019) HCE<sub>γ</sub>↓ |" in markdown
    assert f"| Ours | **{mae['Ours']}**† |" in markdown
    assert f"<b>{mae['Ours']}</b>†" in Path("scores/report.html").read_text()

    curves = [r for r in table("curves.csv") if (r["method"], r["dataset"]) == ("Far", "ecssd")]
    expected = score(maps_of("ecssd", 9), maps_of("ecssd", 0)).curves["recall"]
    np.testing.assert_allclose([float(row["recall"]) for row in curves], expected, atol=1e-8)
    for figure in ("pr_curve", "f_curve", "examples"):
        assert images.read_photo(f"scores/{figure}.png").pixels.std() > 0


def test_a_method_is_never_named_after_its_set(compare):
    compare("--maps", "Far/DUTS", "Far/ecssd", "--masks", "duts_te", "ecssd", "--no-report")
    found = json.loads(Path("scores/scores.json").read_text())
    assert [(r["method"], r["dataset"]) for r in found] == [("Far", "duts_te"), ("Far", "ecssd")]
    assert "no map for any" in compare("--maps", "Far/DUTS", "--masks", "ecssd", status=1)
    assert "NAME=DIR" in compare("--maps", "A=Far", "A=Near", "--masks", "ecssd", status=1)


def test_only_what_is_new_or_changed_is_scored(compare, scored):
    masks = "--masks", "duts_te", "ecssd"
    compare("--maps", "Far", "Near", *masks)
    before, scored[:] = table(), []
    compare("--maps", "Third", *masks)
    assert scored == [("Third", "duts_te"), ("Third", "ecssd")]
    assert (table()[:2], table()[2]["method"]) == (before, "Third")

    path, scored[:] = Path("Near/ECSSD/00020.png"), []
    stamp = path.stat()
    images.write_png(path, np.flipud(images.read_map(path)))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    compare("--maps", "Near", "Far", "Third", *masks)
    assert scored == [("Near", "ecssd")]
    compare("--maps", "Near", "Far", "Third", *masks, "--out", "afresh")
    assert Path("scores/table.csv").read_text() == Path("afresh/table.csv").read_text()
    remembered, afresh = (
        json.loads(Path(out, "scores.json").read_text(), parse_float=lambda x: round(float(x), 6))
        for out in ("scores", "afresh")
    )
    assert remembered == afresh

    scored[:] = []
    images.write_png(Path("data/DUTS-TE/masks/00000.png"), np.flipud(scene(0)[1]))
    compare("--maps", "Near", "Far", *masks)
    assert scored == [("Near", "duts_te"), ("Far", "duts_te")]


def test_ties_share_a_place_and_a_partial_result_has_none(compare):
    shutil.copytree("Near", "Same"), shutil.copytree("Near", "Part")
    Path("Part/ECSSD/00020.png").unlink()
    options = "--masks", "ecssd", "--metrics", "mae", "--significance", "--allow-missing"
    compare("--maps", "Near", "Same", "Part", "Third", "Far", *options)
    marks = [re.sub(r"\.\d+", "", row[0]) for row in latex_rows().values()]
    assert marks == [r"\textbf{}", r"\textbf{}", r"\rlap{$^*$}", r"\textit{}", ""]


def test_the_grid_shows_the_named_or_the_most_disputed_images(compare, monkeypatch):
    drawn, real = [], examples._row

    def spy(entries, choice):
        drawn.append((choice[1], real(entries, choice)))
        return drawn[-1][1]

    monkeypatch.setattr(examples, "_row", spy)
    images.write_png(Path("Far/ecssd/00025.png"), 0 * scene(25)[1])
    compare("--maps", "Far", "Near", "--masks", "ecssd")
    assert drawn[0][0] == "00025"
    drawn[:] = []
    compare("--maps", "Third", "--masks", "ecssd", "--examples", "00021")
    ((name, tiles),) = drawn
    expected = [*scene(21), *(maps_of("ecssd", shift)[1] for shift in (9, 1, 5))]
    assert name == "00021"
    np.testing.assert_equal(tiles, [images.resize(x, *tiles[0].shape[:2]) for x in expected])
    assert "00099" in compare("--maps", "Far", "--masks", "ecssd", "--examples", "00099", status=1)


def test_twenty_methods_can_be_told_apart_without_colour():
    styles = [plots._marked(index) for index in range(20)]
    assert len({(style["linestyle"], style["marker"]) for style in styles}) == 20


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_five_sets_by_four_metrics_fit_a_two_column_page(compare, packages):
    for name in ("HKU-IS", "PASCAL-S"):
        shutil.copytree("data/ECSSD", f"data/{name}")
        shutil.copytree("Near/ECSSD", f"Near/{name}")
    Path("data").rename("sets"), Path("data").mkdir()
    compare("--maps", "R&D_Net [50%]=Near", "SelfReformer=Far", "--masks", "sets", "--significance")
    assert len(latex_rows()["SelfReformer"]) == 20
    Path("paper.tex").write_text(
        rf"\documentclass[10pt,twocolumn]{{article}}\usepackage{{times,{packages}}}"
        r"\setlength{\textwidth}{6.875in}\begin{document}"  # CVPR's
        r"\begin{table*}\centering\input{scores/table.tex}\end{table*}.\end{document}"
    )
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper.tex"], text=True)
    assert "Overfull" not in log
