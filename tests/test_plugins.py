"""A user's own network, loss and metric."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import jaxsod
from jaxsod import plugins, registry
from jaxsod.config_io import load_config
from jaxsod.data.scenes import write_scenes

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/own_network"
QUICK = {
    "model.encoder": "two_layers",
    "model.encoder_width": 4,
    "model.width": 4,
    "model.pfem": "false",  # only AANet has these three
    "model.aam": "false",
    "model.aam_d": "false",
    "data.train": "pairs",
    "data.test": "unseen",
    "data.size": 32,
    "max_steps": 2,
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file(wheel):
    files = [path for top in ("jaxsod", "configs") for path in (ROOT / top).rglob("*.*")]
    wanted = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}
    names = zipfile.ZipFile(wheel).namelist()
    assert wanted <= {name.replace("jaxsod/configs/", "configs/") for name in names}


def test_the_example_is_short():
    assert sum(len(path.read_text().splitlines()) for path in EXAMPLE.glob("*.py")) < 60


def test_the_example_works_outside_the_checkout_from_a_wheel(wheel, tmp_path, pairs):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", wheel]
    subprocess.run([*install, "--target", tmp_path / "site"], check=True)
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/tiny_encoder.py", tmp_path)
    write_scenes(tmp_path / "unseen", range(100, 103))
    quick = [f"--config.{field}={value}" for field, value in QUICK.items()]
    own = [option for option in quick if not re.search("pfem|aam", option)]
    model = "--model", "runs/mynet"

    def run(*commands):
        """In one process, to import JAX once."""
        program = (
            "import json, sys, jaxsod.cli; assert '/site/' in jaxsod.__file__;"
            "sys.exit(any(jaxsod.cli.main(c) for c in json.loads(sys.argv[1])))"
        )
        commands = [[*command, "--plugin", "tiny_encoder.py"] for command in commands]
        return subprocess.run(
            [sys.executable, "-c", program, json.dumps(commands)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
            capture_output=True,
            text=True,
        )

    done = run(
        ["train", "--config", "config.py", "--workdir", "runs/mynet", *own],
        ["study", "compare", "--config=config.py", "--config=demo", "--seeds", "0", "1", *quick],
    )
    assert done.returncode == 0, done.stderr
    (study,) = (json.loads(path.read_text()) for path in tmp_path.glob("runs/*/study.json"))
    assert {t["name"]: t["config"]["model"]["name"] for t in study["trials"]} == {
        "mynet": "mynet",
        "demo": "aanet",
    }
    for trial in study["trials"]:
        assert "{mean:.4f} ± {std:.4f}".format(**trial["summary"]["unseen"]["mae"]) in done.stdout

    # The file lies in the working folder, and is still not run unless it is named.
    assert re.search("no network 'mynet'.*--plugin", run(["evaluate", *model]).stderr)
    done = run(
        ["evaluate", *model, "--plugin", "mynet.py", "--no-report"],
        ["export", *model, "--out", "export"],
        ["export", *model, "--out", "mynet.onnx"],
        ["predict", "unseen/images", "--model", "export", "--out", "masks"],
    )
    assert done.returncode == 0, done.stderr
    (scores,) = json.loads((tmp_path / "runs/mynet/evaluation/scores.json").read_text())
    assert scores["mae"] == study["trials"][0]["runs"][0]["scores"]["unseen"]["mae"]
    assert len(list(tmp_path.glob("masks/*.png"))) == 3


def test_an_installed_package_registers_through_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "their_losses.py").write_text(
        "import jaxsod; jaxsod.register_loss('theirs', lambda: 7)"
    )
    (info := tmp_path / "their_losses-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: their-losses\nVersion: 1")
    (info / "entry_points.txt").write_text("[jaxsod.plugins]\ntheirs = their_losses")
    monkeypatch.syspath_prepend(tmp_path)
    plugins.load_installed.cache_clear()
    assert registry.losses["theirs"]() == 7


def test_two_configs_never_share_neighbours_of_one_name(tmp_path):
    for seed in (1, 2):
        (folder := tmp_path / str(seed)).mkdir()
        (folder / "shared_settings.py").write_text(f"SEED = {seed}")
        (folder / "config.py").write_text(
            "from shared_settings import SEED\nfrom jaxsod.config import *\n"
            "config = Config(model=AANetConfig(), seed=SEED)"
        )
    assert [load_config(tmp_path / f"{seed}/config.py").seed for seed in (1, 2)] == [1, 2]


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(jaxsod.UserError, match="'bce' is already registered"):
        jaxsod.register_loss("bce", lambda logits, masks: 0.0)


def test_a_users_metric_gets_a_column_and_an_interval_in_every_worker(jaxsod, pairs):
    Path("area.py").write_text(
        "import jaxsod\n"
        "jaxsod.register_metric('area', lambda a, b: (a * b).mean(), higher_is_better=True)"
    )
    masks = "--maps", "pairs/masks", "--masks", "pairs", "--no-report"
    printed = jaxsod("score", *masks, "--plugin", "area.py", "--workers=2")
    (scores,) = json.loads(Path("scores/scores.json").read_text())
    assert f"{scores['area']:.1%} foreground" in printed
    assert scores["intervals"]["area"][0] < scores["area"] < scores["intervals"]["area"][1]
    assert re.search(r"max_e +area\n", printed)
    assert "no metric 'aera'" in jaxsod("score", *masks, "--metrics", "aera", status=1)
    assert "does not exist" in jaxsod("score", *masks, "--plugin", "gone.py", status=1)
