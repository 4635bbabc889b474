import jax
import numpy as np
import pytest


@pytest.fixture
def randomise():
    """Fills a tree of shapes with values, so that no bias is 0 and no scale is 1."""

    def fill(shapes):
        rng = np.random.default_rng(0)

        def draw(path, leaf):
            if path[-1].key in ("var", "scale"):
                return rng.uniform(0.7, 1.3, leaf.shape).astype(np.float32)
            fan_in = np.prod(leaf.shape[:-1]) if leaf.ndim > 1 else 25
            return (rng.standard_normal(leaf.shape) / np.sqrt(fan_in)).astype(np.float32)

        return jax.tree.map_with_path(draw, shapes)

    return fill
