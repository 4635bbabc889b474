"""Today's recipes, through the real loop."""

import json
import signal
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from jaxsod.data.scenes import write_scenes
from jaxsod.runs.loading import load_model
from jaxsod.training import loop
from jaxsod.training import step as step_module
from jaxsod.training.journal import Journal

EVERYTHING = {
    "data.train": "pairs,more",
    "data.scales": "0.5,1",
    "loss": "bce + 0.5*iou + 0.5*dice + 2e-1*ssim",
    "optimizer.schedule": "cosine",
    "optimizer.clip_norm": 0.5,
    "ema": 0.9,
    "keep": "s_measure",
    "checkpoint_every": 100,
}


def validations(run):
    lines = map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())
    return {line["step"]: line for line in lines if "validation/loss" in line}


def test_every_recipe_at_once_resumes_exactly_and_compiles_once_a_scale(
    jaxsod, pairs, tiny, monkeypatch
):
    write_scenes(Path("more"), range(40, 46))
    command = "train", "--config", tiny, *(f"--config.{k}={v}" for k, v in EVERYTHING.items())
    traced, train_step, write = [], step_module.train_step, Journal.write_training

    def tracing(state, batch, **options):
        traced.append(batch["image"].shape[1])
        return train_step(state, batch, **options)

    def interrupt(self, step, rate):
        write(self, step, rate)
        if step == 5:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(step_module, "train_step", tracing)
    printed = jaxsod(*command, "--workdir", "whole")
    assert sorted(traced) == [32, 64]
    assert "more: 6 pairs" in printed
    assert "15 examples, 3 for validation" in printed
    assert len(load_model("whole").trained_on.digests) == 18

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "write_training", interrupt)
        jaxsod(*command, "--workdir", "broken", status=130)
    assert "Resuming" in jaxsod(*command, "--workdir", "broken")
    assert validations("broken") == validations("whole")
    chex.assert_trees_all_equal(load_model("broken").variables, load_model("whole").variables)


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_any_metric_can_choose_the_checkpoint(jaxsod, pairs, tiny, higher_is_better):
    Path("brightness.py").write_text(
        "import jaxsod\n"
        "jaxsod.register_metric('brightness', lambda map, mask: map.mean(), "
        f"higher_is_better={higher_is_better}, on_request=True)"
    )
    jaxsod(
        "train",
        "--config",
        tiny,
        "--plugin",
        "brightness.py",
        "--config.keep=brightness",
        "--workdir=run",
    )
    scores = {step: line["validation/brightness"] for step, line in validations("run").items()}
    assert len(set(scores.values())) == 3
    assert load_model("run").step == (max if higher_is_better else min)(scores, key=scores.get)


def test_the_model_of_an_averaging_run_is_the_average(jaxsod, pairs, tiny, monkeypatch):
    history, compile_step = [], loop.compile_step

    def recording(*arguments):
        step = compile_step(*arguments)

        def run(state, batch):
            history.extend([] if history else [jax.device_get(state.variables)])
            state, metrics = step(state, batch)
            history.append(jax.device_get(state.variables))
            return state, metrics

        return run

    monkeypatch.setattr(loop, "compile_step", recording)
    jaxsod("train", "--config", tiny, "--config.ema=0.4", "--workdir=run")
    average = history[0]
    for step, variables in enumerate(history[1:]):
        decay = min(0.4, (1 + step) / (10 + step))
        average = jax.tree.map(lambda a, v, d=decay: d * a + (1 - d) * v, average, variables)
    model = load_model("run").variables
    chex.assert_trees_all_close(model, average, atol=1e-6)
    assert not np.allclose(*(jax.tree.leaves(v["params"])[0] for v in (model, history[-1])))
