import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from jaxsod import images
from jaxsod.runs.folder import RunFolder
from jaxsod.runs.loading import load_model
from jaxsod.training import loop
from jaxsod.training.journal import Journal

LAUNCHER = Path(__file__).parents[2] / "launch" / "train.py"


def lines(run):
    return [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]


def losses(run):
    return {line["step"]: line["loss"] for line in lines(run) if "loss" in line}


def validation_losses(run):
    return {line["step"]: line["validation/loss"] for line in lines(run) if "loss" not in line}


def saved(run):
    return sorted(int(step.name) for step in RunFolder(Path(run)).saved_steps())


@pytest.fixture
def launch(tmp_path, tiny):
    processes = []

    def start(*arguments, devices=2):
        command = [sys.executable, LAUNCHER, "--config", tiny, "--workdir", "run", *arguments]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def wait_for_step(process, run, step):
    deadline = time.monotonic() + 240
    while max(saved(run), default=0) < step:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_run_folder(trained_run):
    assert json.loads((trained_run / "config.json").read_text())["format_version"] == 2
    assert list(losses(trained_run)) == list(range(1, 13))
    validated = validation_losses(trained_run)
    assert list(validated) == [4, 8, 12]
    assert saved(trained_run) == sorted({min(validated, key=validated.get), 12})
    assert images.read_photo(trained_run / "samples.png").pixels.shape == (480, 480, 3)
    (events,) = trained_run.glob("events.out.tfevents.*")
    assert all(tag in events.read_bytes() for tag in (b"learning_rate", b"validation/samples"))


def test_a_killed_run_ends_as_an_unbroken_one_and_keeps_its_best(jaxsod, launch, pairs, tiny):
    # With inverted validation masks, learning makes the loss worse, so the best step is early.
    shutil.copytree(pairs, "inverted")
    for path in Path("inverted/masks").iterdir():
        images.write_png(path, 255 - images.read_map(path))
    options = "--config.data.validation=inverted", "--salient=white", "--config.max_steps=32"
    jaxsod("train", "--config", tiny, "--workdir", "unbroken", *options)
    best, last = saved("unbroken")
    assert best < 18

    process = launch(*options)
    wait_for_step(process, "run", 18)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert max(saved("run")) < last
    printed = jaxsod("train", "--config", tiny, "--workdir", "run", *options)

    assert "Resuming" in printed
    assert saved("run") == [best, last]
    assert [line["step"] for line in lines("run")] == [line["step"] for line in lines("unbroken")]
    assert losses("run") == losses("unbroken")
    chex.assert_trees_all_equal(load_model("run").variables, load_model("unbroken").variables)


def test_sigterm_saves_and_a_second_process_is_refused(jaxsod, launch, pairs, tiny):
    process = launch("--config.max_steps=100000")
    wait_for_step(process, "run", 2)
    assert "Another process" in jaxsod("train", "--config", tiny, "--workdir", "run", status=1)
    process.terminate()
    assert process.wait(60) == 130
    assert max(saved("run")) == max(losses("run"))


def test_ctrl_c_saves_between_checkpoints(jaxsod, pairs, tiny, trained_run, monkeypatch):
    with monkeypatch.context() as patch:
        write = Journal.write_training

        def interrupt(self, step, rate):
            write(self, step, rate)
            if step == 5:
                signal.raise_signal(signal.SIGINT)

        patch.setattr(Journal, "write_training", interrupt)
        printed = jaxsod("train", "--config", tiny, "--config.checkpoint_every=100", status=130)
    assert "Stopped and saved at step 6" in printed
    jaxsod("train", "--config", tiny)
    chex.assert_trees_all_equal(
        load_model("runs/tiny").variables, load_model(trained_run).variables
    )


def test_two_processes_match_one(launch, pairs, trained_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = "--coordinator", address, "--hosts", "2", "--host-index"
    processes = [launch(*options, str(index), devices=1) for index in (0, 1)]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert losses(tmp_path / "run") == pytest.approx(losses(trained_run), abs=1e-5)
    ours, expected = load_model(tmp_path / "run"), load_model(trained_run)
    chex.assert_trees_all_close(ours.variables, expected.variables, atol=1e-5)


def test_resuming_refuses_what_would_change_the_result(jaxsod, pairs, tiny, trained_run):
    shutil.copytree(trained_run, "run")
    command = "train", "--config", tiny, "--workdir", "run"
    printed = jaxsod(*command, "--config.seed=1", "--config.data.size", "96", status=1)
    assert "seed: 0 -> 1" in printed
    assert "data.size: 64 -> 96" in printed
    assert "already finished" in jaxsod(*command, "--config.log_every=5")
    assert lines("run") == lines(trained_run)
    images.write_png(pairs / "masks/00000.png", 255 - images.read_map(pairs / "masks/00000.png"))
    assert "files have changed" in jaxsod(*command, status=1)


def test_another_programs_folder_is_left_alone(jaxsod, pairs, tiny):
    Path("config.json").write_text('{"theirs": true}')
    assert "not written by jaxsod" in jaxsod("train", "--config", tiny, "--workdir", ".", status=1)
    assert Path("config.json").read_text() == '{"theirs": true}'


def test_a_run_under_a_name_with_brackets_loads(jaxsod, pairs, tiny, trained_run, monkeypatch):
    run = "[2027] thesis?/run*"
    monkeypatch.setenv("JAXSOD_CACHE", "[2027] thesis?/cache")
    assert "pairs: 12 pairs, masks white on black" in jaxsod(
        "train", "--config", tiny, "--workdir", run
    )
    chex.assert_trees_all_equal(load_model(run).variables, load_model(trained_run).variables)


def test_inverted_masks_train_as_plain_ones_once_that_is_stated(jaxsod, pairs, tiny, trained_run):
    for path in (pairs / "masks").iterdir():
        images.write_png(path, ~images.read_map(path))
    command = "train", "--config", tiny, "--workdir", "run"
    assert "--salient=black" in jaxsod(*command, status=1)
    jaxsod(*command, "--salient=black")
    assert losses("run") == losses(trained_run)


def test_a_batch_of_one(launch, pairs, tmp_path):
    assert launch("--config.batch_size=1", "--config.max_steps=2", devices=1).wait(240) == 0
    assert list(losses(tmp_path / "run")) == [1, 2]


def test_a_loss_that_is_not_finite_stops_the_run(jaxsod, pairs, tiny, trained_run, monkeypatch):
    def poisoned(*arguments):
        step = compile_step(*arguments)

        def run(state, batch):
            if state.step == 6:
                params = state.variables["params"]
                params["decoder"]["classifier"]["bias"] *= np.nan
            return step(state, batch)

        return run

    compile_step = loop.compile_step
    monkeypatch.setattr(loop, "compile_step", poisoned)
    printed = jaxsod("train", "--config", tiny, status=1)
    assert "The loss is nan at step 7" in printed
    assert printed.count("pairs/images/") == 4
    assert saved("runs/tiny") == [4, 6]
    chex.assert_tree_all_finite(load_model("runs/tiny").variables)


def test_fine_tuning_starts_from_the_model_and_remembers_its_images(jaxsod, tiny, trained_run):
    unseen = trained_run.parents[1] / "unseen"
    options = f"--config.data.train={unseen}", "--config.data.held_out=1", "--workdir", "tuned"
    printed = jaxsod("train", "--config", tiny, "--init-from", trained_run, *options)
    assert "Validation at step 0" in printed
    assert "Validation at step 12" in printed
    assert losses("tuned")[1] < losses(trained_run)[1]
    assert len(load_model("tuned").trained_on.digests) == 12 + 5

    other = "--config.model.encoder_width=8", f"--config.data.train={unseen}"
    printed = jaxsod("train", "--config", tiny, "--init-from", trained_run, *other, status=1)
    assert "model.encoder_width: 4 there, 8 here" in printed


def test_leaks_into_a_test_set_are_reported_or_refused(jaxsod, pairs, tiny):
    shutil.copytree(pairs, "copy")
    shutil.copytree(pairs, "again")
    options = "--config.data.validation=copy", "--config.data.test=again"
    printed = jaxsod("train", "--config", tiny, *options, status=1)
    assert "12 training images are also in copy" in printed
    assert "12 training images are also in again" in printed
    assert "A test set must not choose the checkpoint" in printed


def test_the_choices_made_for_a_gpu_give_the_same_run(
    jaxsod, pairs, tiny, trained_run, monkeypatch
):
    """Plain ops, a donated state, queued steps, background saves and padded batches, on the CPU."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    jax.clear_caches()
    try:
        jaxsod("train", "--config", tiny)
    finally:
        jax.clear_caches()
    for read in (losses, validation_losses):
        found, expected = read("runs/tiny"), read(trained_run)
        assert found.keys() == expected.keys()
        # Up to the step after the first validation. Later, training amplifies the ops' rounding.
        early = {step: loss for step, loss in expected.items() if step <= 5}
        assert {step: found[step] for step in early} == pytest.approx(early, abs=1e-4)
