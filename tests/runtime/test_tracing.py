import os

import jax
import numpy as np
import pytest

from jaxsod.runtime import tracing


def test_a_traced_program_is_kept_and_a_damaged_or_stale_one_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXSOD_CACHE", str(tmp_path))
    traces = []

    def doubled(key="same", x=(1.0, 2.0)):
        function = jax.jit(
            tracing.traced_once(lambda t: traces.append(1) or 2 * t["x"], lambda: key)
        )
        assert function({"x": np.float32(x)}).tolist() == [2 * each for each in x]
        return len(traces)

    assert [doubled(), doubled(), doubled("other"), doubled(x=(3.0,))] == [1, 1, 2, 3]
    for entry in tmp_path.glob("traced/*"):
        os.truncate(entry, 100)
    assert [doubled(), doubled()] == [4, 4]
    monkeypatch.setattr(tracing, "_code", lambda: "an upgrade")
    assert doubled() == 5


@pytest.mark.parametrize("by_name", [True, False])
def test_a_program_runs_on_a_cpu_that_is_chosen_beside_a_gpu(monkeypatch, by_name):
    monkeypatch.setattr("jax._src.export._export.default_export_platform", lambda: "cuda")
    program = jax.jit(tracing.traced_once(lambda x: 2 * x, lambda: "double"))
    with pytest.raises(ValueError, match="exported for platforms"):
        program(np.float32(3))
    with jax.default_device("cpu" if by_name else jax.devices("cpu")[0]):
        assert program(np.float32(3)) == 6
