import csv
import html.parser
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jaxsod import images, score
from jaxsod.data.scenes import scene

MASKS = [scene(seed)[1] for seed in range(12)]


def write_maps(folder, shift=3, name="{:05}"):
    maps = [
        np.roll(mask, shift, axis=1) // 2 + scene(i)[0][..., 0] // 4 for i, mask in enumerate(MASKS)
    ]
    for i, saliency in enumerate(maps):
        images.write_png(Path(folder, f"{name.format(i)}.png"), saliency)
    return maps


def scores(folder="scores"):
    return json.loads(Path(folder, "scores.json").read_text())


def test_published_maps(jaxsod, shared_data):
    root = shared_data / "SOD-maps"
    jaxsod(
        "score", "--maps", root / "Amulet", root / "DSS", "--masks", root / "masks", "--no-report"
    )
    expected = json.loads((root / "expected.json").read_text())
    assert [(entry["method"], entry["images"]) for entry in scores()] == [
        ("Amulet", 300),
        ("DSS", 300),
    ]
    for entry in scores():
        for reference in expected[entry["method"]].values():
            assert {name: entry[name] for name in reference} == pytest.approx(reference, abs=1e-6)


@pytest.mark.parametrize("masks", ["pairs", "pairs/masks"])
def test_files_score_as_arrays_do_on_any_number_of_workers(jaxsod, pairs, masks):
    expected = score(write_maps("mine", name="{:05}_mine"), MASKS).metrics
    for workers in (1, 3):
        options = "--no-report", "--workers", workers, "--out", workers
        jaxsod("score", "--maps", "mine", "--masks", masks, *options)
    assert scores("1") == scores("3")
    assert {name: scores("1")[0][name] for name in expected} == expected
    assert [path.name for path in Path("1").iterdir()] == ["scores.json"]


def test_a_partial_benchmark_is_labelled(jaxsod, pairs):
    write_maps("A/ECSSD"), write_maps("B/ECSSD", shift=9)
    shutil.move(pairs, "data/ECSSD")
    arguments = "--masks", "ecssd", "--data-dir", "data", "--no-report"
    assert "12 of 1,000" in jaxsod("score", "--maps", "A/ECSSD", "B/ECSSD", *arguments)
    first, second = scores()
    assert (first["method"], first["partial"], second["compared_with"]) == ("A", True, "A")
    gap = second["differences"]["s_measure"]
    assert gap["value"] == pytest.approx(second["s_measure"] - first["s_measure"])
    assert gap["interval"][0] < gap["value"] < gap["interval"][1] < 0


def test_nothing_is_dropped_silently(jaxsod, pairs):
    maps = write_maps("mine")
    write_maps("whole")
    Path("mine/00004.png").rename("mine/extra.png")
    images.write_png(Path("mine/00005.png"), images.resize(maps[5], 50, 50))
    command = "score", "--maps", "mine", "whole", "--masks", "pairs", "--no-report"
    assert "00004\nPass --allow-missing" in jaxsod(*command, status=1)
    assert not Path("scores").exists()

    printed = jaxsod(*command, "--allow-missing")
    assert all(text in printed for text in ("11 of 12", "extra", "resized"))
    counts = [(entry["images"], entry["partial"], entry["resized"]) for entry in scores()]
    assert counts == [(11, True, 1), (12, False, 0)]
    assert "differences" not in scores()[1]

    for name in ("00001", "00009"):
        Path(f"whole/{name}.png").write_bytes(b"")
    printed = jaxsod(*command, "--allow-missing", status=1)
    assert "00001.png cannot be read" in printed
    assert "00009.png cannot be read" in printed


def test_the_report_keeps_names_as_text(jaxsod, pairs):
    method, image = "=<b>R&D_50%|$x^", "=1+<script>&"
    write_maps(method), write_maps("_plain", shift=9)
    for folder in (method, "_plain", "pairs/images", "pairs/masks"):
        Path(folder, "00000.png").rename(Path(folder, f"{image}.png"))
    jaxsod("score", "--maps", method, "_plain", "--masks", "pairs")

    report = Path("scores")
    for curve in ("pr", "f", "e"):
        assert images.read_photo(report / f"{curve}_curve.png").pixels.std() > 0
        assert (report / f"{curve}_curve.pdf").read_bytes().startswith(b"%PDF")
    latex, markdown = (report / "table.tex").read_text(), (report / "table.md").read_text()
    assert r"=\textless{}b\textgreater{}R\&D\_50\%\textbar{}\$x\textasciicircum{} & " in latex
    assert r"| =\<b\>R\&D_50%\|\$x^ | " in markdown
    assert f"\n'{method}," in (report / "table.csv").read_text()

    rows = list(csv.DictReader((report / "per_image.csv").read_text().splitlines()))
    assert (len(rows), rows[11]["method"], rows[11]["image"]) == (24, f"'{method}", f"'{image}")
    assert np.mean([float(row["mae"]) for row in rows[:12]]) == pytest.approx(scores()[0]["mae"])

    page, tags, texts = html.parser.HTMLParser(), [], []
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((report / "report.html").read_text())
    assert method in texts
    assert any(text.startswith(image) for text in texts)
    assert "script" not in dict(tags)
    sources = [attributes["src"] for tag, attributes in tags if tag == "img"]
    assert len(sources) == 4 + 2 * 12 * 4
    assert all(source.startswith("data:image/") for source in sources)


def test_scoring_loads_neither_jax_nor_plotting(pairs):
    program = (
        "import sys, jaxsod, jaxsod.cli; jaxsod.score([[[0, 1]]], [[[0, 1]]]);"
        "assert not jaxsod.cli.main('score --maps masks --masks masks --no-report'.split());"
        "assert not {'jax', 'matplotlib', 'array_record'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=pairs).returncode == 0
