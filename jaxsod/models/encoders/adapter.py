"""The trainable part of a transformer encoder, which turns tokens into a pyramid of maps."""

import flax.linen as nn
import jax.numpy as jnp

from jaxsod.models.encoders.dinov2 import HEAD_WIDTH, Block
from jaxsod.models.layers import Conv, ConvNorm, Features, Norm, concat
from jaxsod.models.tokens import Dense, LayerNorm, patches, unpatched

_BLOCKS = 2
_DETAIL_WIDTH = 32


class Adapter(nn.Module):
    """Three maps, at strides 4, 8 and 16. The tokens say what; a small stem says exactly where."""

    norm: Norm
    width: int

    @nn.compact
    def __call__(self, images: Features, tokens: Features) -> list[Features]:
        dtype, (batch, rows, columns, _) = images.dtype, tokens.shape
        images, hint = jnp.split(images, [3], axis=-1)

        # Which object stands out depends on the whole scene, so the tokens attend to each other.
        x = Dense(self.width + 4 * _DETAIL_WIDTH, dtype, name="project")(tokens)
        x = self._told(x, hint, "hint_tokens").reshape(batch, rows * columns, -1)
        x, detail = jnp.split(x, [self.width], axis=-1)
        for number in range(1, _BLOCKS + 1):
            x = Block(
                heads=max(self.width // HEAD_WIDTH, 1),
                dtype=dtype,
                expansion=3,
                name=f"block{number}",
            )(x)
        coarse = LayerNorm(1e-6, name="norm")(x).astype(dtype).reshape(batch, rows, columns, -1)

        # A token also knows what lies in each quarter of its patch.
        detail = unpatched(detail.astype(dtype).reshape(batch, rows, columns, -1), 2)
        detail = self.norm("detail_norm")(detail)

        fine = nn.relu(ConvNorm(self.norm, 16, 3, 2, name="stem1")(images))
        fine = ConvNorm(self.norm, 32, 3, 2, name="stem2")(fine)
        fine = nn.relu(self._told(fine, hint, "hint_stem"))
        middle = nn.relu(ConvNorm(self.norm, 32, 3, 2, name="stem3")(fine))
        return [fine, concat(middle, detail), coarse]

    @nn.nowrap
    def _told(self, x: Features, hint: Features, name: str) -> Features:
        """Adds any hint, by weights that start at 0, so that a first stage can learn to take it."""
        if not hint.size:
            return x
        hint = patches(hint[:, 2::4, 2::4], hint.shape[1] // 4 // x.shape[1])
        return x + Conv(x.shape[-1], 1, 1, 1, False, nn.initializers.zeros, name=name)(hint)
