"""A stage's kernels, prepared once."""

import jax
import numpy as np
import pytest

from jaxsod import ops
from jaxsod.config import RefinerConfig
from jaxsod.inference import stage
from jaxsod.models import Network, variable_shapes
from jaxsod.runs.model import TrainedModel


@pytest.mark.parametrize(("width", "is_prepared"), [(8, False), (176, True)])
def test_a_stage_gives_what_the_plain_network_gives(width, is_prepared):
    config, rng = RefinerConfig(width=(width,)), np.random.default_rng(0)
    variables = jax.tree.map(
        lambda leaf: rng.normal(0, 0.03, leaf.shape).astype(np.float32), variable_shapes(config)
    )
    batch = rng.integers(256, size=(1, 64, 64, 4), dtype=np.uint8)
    assert bool(stage.prepared(config, variables, batch).get("prepared")) == is_prepared
    with ops.plain():
        expected = jax.jit(Network(config).apply)(variables, batch)[0]
    found = stage.Stage(TrainedModel("", config, 64, variables, 0))(batch)
    np.testing.assert_allclose(found, expected, atol=1e-4)
