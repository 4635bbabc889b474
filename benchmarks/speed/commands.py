"""Whole commands: their rate against the bare step's, and their time to a first result."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.processes import measure
from benchmarks.speed.cases import Case
from benchmarks.speed.networks import time_jaxsod
from benchmarks.speed.rows import Row, Timing
from jaxsod.data.catalogue import Catalogue

JAXSOD = [sys.executable, "-u", "-m", "jaxsod"]
STEPS, FEW, MANY = 5, 4, 104


def against_bare_steps(networks: Sequence[str], data_dir: Path, folder: Path) -> Iterator[Row]:
    for name, source, count in (
        ("train", "duts_tr", 100),
        ("few", "duts_te", FEW),
        ("many", "duts_te", MANY),
    ):
        found = Catalogue(data_dir).open(source).source
        for image in list(found.masks)[:count]:
            for kind, path in (("images", found.photos[image]), ("masks", found.masks[image])):
                (folder / name / kind).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder / name / kind)
    for network in networks:
        step = Case.recipe(network, True, "cpu", folder)
        forward = Case.recipe(network, False, "cpu", folder, batch=1)
        bare_step, bare_forward = (time_jaxsod(case)[0].seconds for case in (step, forward))
        os.environ["JAXSOD_CACHE"] = str(folder / f"cache-{network}")
        yield from _training(step, bare_step)
        yield from _predicting(forward, bare_forward)
        del os.environ["JAXSOD_CACHE"]


def _training(case: Case, bare: float) -> Iterator[Row]:
    folder, run = Path(case.folder), Path(case.folder, case.network)
    command = [*JAXSOD, "train", f"--config={case.network}", f"--workdir={run}"]
    settings = "data.train=train", "data.test=", "data.held_out=2", "model.pretrained=false"
    command += [
        f"--config.{setting}" for setting in (*settings, f"max_steps={STEPS}", "log_every=1")
    ]

    def step_seconds() -> list[float]:
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines()[:STEPS])
        return [case.batch / line["images_per_second"] for line in lines]

    def seconds_to_first_step(finish: bool) -> float:
        """Until the first step begins: its own duration is taken off."""
        print("timing", file=sys.stderr)
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            next(line for line in process.stdout if line.startswith("step 1/"))
            seconds = time.perf_counter() - started
            while not step_seconds() and process.poll() is None:  # the file follows the log
                time.sleep(0.1)
            if not finish:
                process.kill()
            process.communicate()
        return seconds - step_seconds()[0]

    cold, warm = seconds_to_first_step(finish=False), seconds_to_first_step(finish=True)
    step = statistics.median(step_seconds()[1:])
    name = f"`train`, {case.title}"
    yield Row(f"{name}, a step", Timing(step), {"bare step": Timing(bare)})
    yield Row(f"{name}, to the first step, cold", Timing(cold), {})
    yield Row(f"{name}, to the first step, warm", Timing(warm), {})


def _predicting(case: Case, bare: float) -> Iterator[Row]:
    def seconds(*words: object) -> float:
        return measure([*JAXSOD, *words, f"--model={case.network}"], Path(case.folder)).seconds

    shutil.rmtree(os.environ["JAXSOD_CACHE"])
    photo = next(Path(case.folder, "few/images").iterdir())
    cold, warm = (seconds("predict", photo, "--out=out", "--overwrite") for _ in range(2))
    few, many = (seconds("evaluate", f"--data={name}", "--no-report") for name in ("few", "many"))
    image, bare_image = Timing((many - few) / (MANY - FEW)), Timing(bare / case.batch)
    yield Row(f"`evaluate`, {case.title}, an image", image, {"bare pass": bare_image})
    yield Row(f"`predict`, {case.title}, one photo, cold", Timing(cold), {})
    yield Row(f"`predict`, {case.title}, one photo, warm", Timing(warm), {})
