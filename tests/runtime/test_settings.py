"""What the process is set to do. Each program runs apart, since settings cannot be undone."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxsod import UserError, load, registry
from jaxsod.data.scenes import scene
from jaxsod.inference import stage
from jaxsod.models.encoders import weights
from jaxsod.runtime import device

EXPORT = Path(__file__).parents[1] / "fixtures/format-1/export-aanet"


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_a_truncated_compiled_program_is_replaced(tmp_path):
    program = (
        "import jax, jaxsod.runtime; jaxsod.runtime.cache_compilations();"
        "jax.config.update('jax_persistent_cache_min_compile_time_secs', 0); jax.jit(abs)(-1.0)"
    )
    run(program, JAXSOD_CACHE=str(tmp_path))
    (entry,) = tmp_path.glob("compiled/*-cache")
    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    assert "Warning" not in run(program, JAXSOD_CACHE=str(tmp_path)).stderr
    assert entry.stat().st_size > 0.9 * size


@pytest.mark.parametrize(("tasks", "visible"), [("1", "all"), ("2", "0")])
def test_a_process_alone_on_its_host_under_slurm_sees_every_gpu(tasks, visible):
    slurm = {"JOB_ID": "1", "STEP_NODELIST": "127.0.0.1", "PROCID": "0", "LOCALID": "0"}
    slurm |= {"STEP_NUM_NODES": "1", "NTASKS": tasks}
    program = (
        f"import jax, jaxsod.runtime; jaxsod.runtime.join_hosts({free_address()!r}, 1, 0);"
        "print(jax.config.values['jax_cuda_visible_devices'])"
    )
    assert run(program, **{f"SLURM_{k}": v for k, v in slurm.items()}).stdout.split() == [visible]


def test_sigterm_ends_a_host_before_its_loop_starts():
    program = (
        f"import os, time, jaxsod.runtime; jaxsod.runtime.join_hosts({free_address()!r}, 1, 0);"
        "os.kill(os.getpid(), 15); time.sleep(5)"
    )
    assert run(program).returncode == -signal.SIGTERM


def test_a_containers_quota_limits_the_cores():
    program = (
        "import builtins, io, os; real = open; os.cpu_count = lambda: 64;"
        "os.sched_getaffinity = lambda _: range(64); os.path.exists = lambda path: True;"
        "from jaxsod.parallel import core_count;"
        "builtins.open = lambda p, *a, **k: io.StringIO('300000 100000') "
        "if str(p).endswith('cpu.max') else real(p, *a, **k);"
        "print(core_count())"
    )
    assert run(program).stdout.split() == ["3"]


def test_loading_reserves_no_gpu_memory_and_leaves_logging_alone(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    program = (
        f"import logging, os, jaxsod; jaxsod.load({str(EXPORT.with_name('run-aanet'))!r});"
        "print(os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'], logging.getLogger('absl').level)"
    )
    done = run(program)
    assert (done.stdout.split(), done.stderr) == (["false", "0"], "")


def test_on_a_gpu_one_photo_is_not_padded(monkeypatch):
    model, shapes = load(EXPORT), []
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(
        model._first, "_forward", lambda _, x, __: shapes.append(len(x)) or x[..., 0] * 1.0
    )
    model(scene(0)[0])
    for count in (1, 11):
        assert len(list(model.stream([(None, np.zeros((64, 64, 3)))] * count))) == count
    assert shapes == [1, 1, 8, 8]


@pytest.mark.parametrize(
    ("precision", "is_built_in", "bits"), [("", True, 16), ("float32", True, 32), ("", False, 32)]
)
def test_a_gpu_multiplies_in_bfloat16_or_in_true_float32(monkeypatch, precision, is_built_in, bits):
    model = load(EXPORT).model
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(device, "fast_dtype", lambda: jax.numpy.dtype("bfloat16"))
    monkeypatch.setattr(registry.networks, "is_built_in", lambda _: is_built_in)
    monkeypatch.setattr(stage, "_network", stage._network.__wrapped__)  # so nothing is cached
    monkeypatch.setenv("JAXSOD_PRECISION", precision)
    first = stage.Stage(model)
    text = first._forward.lower(first._own, np.zeros((1, 32, 32, 3), np.uint8), None).as_text()
    jax.clear_caches()
    products = [line for line in text.splitlines() if "stablehlo.convolution" in line]
    assert {("bf16" in line, "HIGHEST" in line) for line in products} == {(bits == 16, bits == 32)}


def test_the_address_given_for_weights_is_the_pinned_one(monkeypatch, tmp_path):
    monkeypatch.setenv("JAXSOD_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    with pytest.raises(
        UserError, match=f"resolve/{registry.encoders['resnet50'].weights.revision}/"
    ):
        weights.locate("resnet50")
