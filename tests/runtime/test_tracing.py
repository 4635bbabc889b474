import jax
import numpy as np
import pytest

from jaxsod.runtime.tracing import traced_once


@pytest.mark.parametrize("by_name", [True, False])
def test_a_program_runs_on_a_cpu_that_is_chosen_beside_a_gpu(monkeypatch, by_name):
    monkeypatch.setattr("jax._src.export._export.default_export_platform", lambda: "cuda")
    program = jax.jit(traced_once(lambda x: 2 * x, lambda: "double"))
    with pytest.raises(ValueError, match="exported for platforms"):
        program(np.float32(3))
    with jax.default_device("cpu" if by_name else jax.devices("cpu")[0]):
        assert program(np.float32(3)) == 6
