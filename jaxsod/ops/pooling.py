"""Max pooling."""

import flax.linen as nn
from jaxtyping import Array, Float


def max_pool(
    x: Float[Array, "batch height width channels"], size: int
) -> Float[Array, "batch rows columns channels"]:
    """Halves an image, taking the maximum of each `size`×`size` window."""
    pad = (size - 1) // 2
    return nn.max_pool(x, (size, size), (2, 2), [(pad, pad)] * 2)
