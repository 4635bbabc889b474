"""The top-level Python functions, and the docs' examples of them."""

import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import jaxsod
from jaxsod import config_io, images
from jaxsod.data.scenes import scene, write_scenes

ROOT = Path(__file__).parents[1]
MASKS = np.stack([images.resize(scene(seed)[1], 48, 64) for seed in range(10)])
MAPS = (np.roll(MASKS, 3, axis=2) / np.float32(255)).astype(jnp.bfloat16).astype(np.float32)


def test_train_and_evaluate(pairs, tiny, trained_run, monkeypatch, capsys):
    monkeypatch.chdir(pairs.parent)
    write_scenes(Path("<unseen>"), range(100, 105))
    run = jaxsod.train(config_io.load_config(tiny), overrides={"log_every": 6})
    assert "Validation at step 12" in capsys.readouterr().out
    results = jaxsod.evaluate([run, trained_run], data=Path("<unseen>"))
    assert results[0]["mae"] == results[1]["mae"]
    assert f"{results[0]['mae']:.4f}" in repr(results)
    assert "<td>&lt;unseen&gt;</td>" in results._repr_html_()
    assert not (run / "evaluation").exists()
    assert not Path("scores").exists()
    jaxsod.evaluate(run, ["<unseen>"], out="report", no_report=True)
    assert Path("report/scores.json").exists()


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        lambda maps: jnp.asarray(maps, jnp.bfloat16)[..., None],
        lambda maps: torch.tensor(maps, requires_grad=True).bfloat16()[:, None],
    ],
    ids=["NumPy", "JAX", "PyTorch"],
)
def test_the_scorer_gives_what_score_does(convert):
    scorer, expected = jaxsod.Scorer(), jaxsod.score(MAPS, MASKS)
    for batch in (slice(1), slice(1, 7), slice(7, None)):
        scorer.update(convert(MAPS[batch]), torch.tensor(MASKS[batch]))
        scores = scorer.compute()
    assert scores.metrics == expected.metrics
    assert scores.interval("max_f") == expected.interval("max_f")
    scorer.reset()
    with pytest.raises(jaxsod.UserError, match="nothing to score"):
        scorer.compute()


@pytest.mark.parametrize("levels", [(128, 128, 128, 128), (106, 255, 191, 64)])
def test_the_scorer_reads_a_mask_by_its_whole_set_and_not_by_its_batch(levels):
    masks = [(mask > 128) * np.uint8(level) for mask, level in zip(MASKS, levels, strict=False)]
    scorer = jaxsod.Scorer()
    for saliency, mask in zip(MAPS, masks, strict=False):
        scorer.update([saliency], [mask])
    assert scorer.compute().metrics == jaxsod.score(MAPS[:4], masks).metrics


def test_the_scorer_keeps_nothing_in_memory_for_each_image():
    scorer = jaxsod.Scorer()
    scorer.update(MAPS, MASKS)
    tracemalloc.start()
    for _ in range(30):
        scorer.update(MAPS, MASKS)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 300 * 1000  # one image's curves alone take 8 kB


def test_the_version_and_the_lazy_modules():
    program = (
        "import sys, jaxsod; assert 'numpy' not in sys.modules; jaxsod.images.read_photo;"
        "import jaxsod.cli; jaxsod.cli.main(['--version'])"
    )
    version = re.search("^version: (.*)", (ROOT / "CITATION.cff").read_text(), re.M)[1]
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True) == f"jaxsod {version}\n"
    )


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
        if "```python" in page.read_text()
    ],
    ids=lambda page: page.name,
)
@pytest.mark.hub
def test_the_docs_python_runs(page, tiny, trained_run, pairs, monkeypatch):
    """Each page's examples, in order. Every config is a tiny one, and ECSSD is three scenes."""
    monkeypatch.chdir(pairs.parent)
    write_scenes(Path("data/ECSSD"), range(100, 103))
    shutil.copy(ROOT / "docs/photos/coffee.jpg", "photo.jpg")
    shutil.copytree(trained_run, "runs/aanet")
    small = config_io.load_config(tiny)
    monkeypatch.setattr(config_io, "load_config", lambda name: small)
    monkeypatch.setenv("JAXSOD_DATA", "data")
    masks = np.stack([images.resize(mask, 32, 32) for mask in MASKS[:2]])
    given = {
        "images": np.stack([masks] * 3, axis=-1),
        "masks": masks,
        "maps": masks / 255,
        "batches": [(masks / 255, masks)],
        "other_scores": jaxsod.score(masks, masks),
        "__name__": "__main__",
    }
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)
    assert len(blocks) == page.read_text().count("```python")
    for block in blocks:
        exec(block, given)
