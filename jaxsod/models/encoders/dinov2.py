"""DINOv2 (Oquab et al., 2024), a vision transformer."""

import re

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxsod import ops
from jaxsod.models.layers import Features
from jaxsod.models.tokens import Dense, LayerNorm, Mlp, patches
from jaxsod.ops.transformer import Tokens

PATCH = 14
HEAD_WIDTH, _TRAINED_GRID = 64, 37


class Block(nn.Module):
    """A pre-norm transformer block with layer scale. The residual stream stays float32."""

    heads: int
    dtype: jnp.dtype
    expansion: int = 4

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        width = x.shape[-1]
        y = LayerNorm(1e-6, name="norm1")(x)
        q, k, v = (Dense(width, self.dtype, name=name)(y) for name in ("query", "key", "value"))
        y = Dense(width, self.dtype, name="out")(ops.attention(q, k, v, self.heads, self.dtype))
        x += y * self.param("scale1", nn.initializers.ones, (width,))

        mlp = Mlp(self.dtype, self.expansion)
        nn.share_scope(self, mlp)
        y = mlp(LayerNorm(1e-6, name="norm2")(x))
        return x + y * self.param("scale2", nn.initializers.ones, (width,))


class DINOv2(nn.Module):
    """The patch tokens after each of `blocks` (counted from 1), normalised and concatenated."""

    width: int
    blocks: tuple[int, ...]

    @nn.compact
    def __call__(self, images: Features) -> Features:
        batch, rows, columns = len(images), images.shape[1] // PATCH, images.shape[2] // PATCH
        x = Dense(self.width, images.dtype, name="patches")(patches(images, PATCH))
        x = x.reshape(batch, rows * columns, -1)

        initial = nn.initializers.normal(0.02)
        positions = self.param("positions", initial, (1 + _TRAINED_GRID**2, self.width))
        grid = positions[1:].reshape(_TRAINED_GRID, _TRAINED_GRID, self.width)
        grid = jnp.einsum("ai,bj,ijc->abc", _bicubic(rows), _bicubic(columns), grid)
        summary = self.param("summary", initial, (self.width,)) + positions[0]
        x = jnp.concatenate([jnp.tile(summary, (batch, 1, 1)), x + grid.reshape(-1, self.width)], 1)

        norm, outputs = LayerNorm(1e-6, name="norm"), []
        for number in range(1, max(self.blocks) + 1):
            x = Block(self.width // HEAD_WIDTH, images.dtype, name=f"block{number}")(x)
            if number in self.blocks:
                outputs.append(norm(x)[:, 1:].reshape(batch, rows, columns, self.width))
        return jnp.concatenate(outputs, axis=-1)


class Trunk(nn.Module):
    """DINOv2 as an encoder's trunk: one feature for each 16×16 pixels."""

    dtype: jnp.dtype
    width: int
    blocks: tuple[int, ...]

    @nn.compact
    def __call__(self, images: Features) -> Features:
        batch, height, width, _ = images.shape
        shape = (batch, height // 16 * PATCH, width // 16 * PATCH, 3)
        dinov2 = DINOv2(self.width, self.blocks)
        nn.share_scope(self, dinov2)
        images = jax.image.resize(images, shape, "cubic")
        return dinov2(images.astype(self.dtype)).astype(self.dtype)


def _bicubic(size: int) -> Float[np.ndarray, "size trained_grid"]:
    """Resampling weights as PyTorch has them: Keys's kernel with a = -0.75, where JAX has -0.5."""
    centres = (np.arange(size) + 0.5) * _TRAINED_GRID / size - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    d = abs(taps - centres[:, None])
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    one_hot = np.eye(_TRAINED_GRID)[taps.clip(0, _TRAINED_GRID - 1).astype(int)]
    return np.einsum("st,stg->sg", weights, one_hot).astype(np.float32)


def torch_name(layer: str) -> str:
    """The transformers library's name for one of our layers or bare weights."""
    layer = re.sub(r"^block(\d+)", lambda match: f"encoder.layer.{int(match[1]) - 1}", layer)
    for ours, theirs in (
        (r"^patches", "embeddings.patch_embeddings.projection"),
        (r"^positions", "embeddings.position_embeddings"),
        (r"^summary", "embeddings.cls_token"),
        (r"^norm$", "layernorm"),
        (r"(query|key|value)", r"attention.attention.\1"),
        (r"\.out$", ".attention.output.dense"),
        (r"(fc\d)", r"mlp.\1"),
        (r"scale(\d)", r"layer_scale\1.lambda1"),
    ):
        layer = re.sub(ours, theirs, layer)
    return layer
