"""Swin Transformer (Liu et al., 2021) without its classifier, for images of any size."""

import re

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, Shaped

from jaxsod import ops
from jaxsod.models.layers import Features, Norm
from jaxsod.models.tokens import Dense, LayerNorm, Mlp, patches

_WINDOW, _HEAD_WIDTH = 7, 32


class Attention(nn.Module):
    """Within windows, which are moved by `shift`. The map is padded with zeros to fill them."""

    heads: int
    shift: int
    dtype: jnp.dtype

    @nn.compact
    def __call__(self, x: Features) -> Features:
        batch, height, width, channels = x.shape
        window = min(height, _WINDOW), min(width, _WINDOW)
        shift = self.shift if min(height, width) > _WINDOW else 0
        pixels, regions = _windows(height, width, window, shift)
        table = self.param(
            "relative_position_bias_table",
            nn.initializers.normal(0.02),
            ((2 * _WINDOW - 1) ** 2, self.heads),
        )
        bias = table[_relative_positions(window)].transpose(2, 0, 1)
        # Pixels that the shift wrapped around the map are not neighbours.
        apart = np.float32(-100) * (regions[:, None, :, None] != regions[:, None, None, :])

        # All padding has the same query, key and value, so one zero token stands for it.
        tokens = jnp.pad(x.reshape(batch, -1, channels), ((0, 0), (0, 1), (0, 0)))
        qkv = Dense(3 * channels, self.dtype, name="qkv")(tokens)
        qkv = qkv[:, pixels]
        query, key, value = jnp.split(qkv, 3, axis=-1)
        mixed = ops.attention(query, key, value, self.heads, self.dtype, bias + apart)
        places = pixels.ravel().argsort(kind="stable")[: height * width]
        mixed = mixed.reshape(batch, -1, channels)[:, places]
        return Dense(channels, self.dtype, name="proj")(mixed.reshape(x.shape))


class Block(nn.Module):
    """The residual stream stays float32."""

    heads: int
    shift: int
    dtype: jnp.dtype

    @nn.compact
    def __call__(self, x: Features) -> Features:
        attention = Attention(self.heads, self.shift, self.dtype, name="attn")
        x += attention(LayerNorm(1e-5, name="norm1")(x))
        return x + Mlp(self.dtype, name="mlp")(LayerNorm(1e-5, name="norm2")(x))


class Swin(nn.Module):
    """Four maps, at strides 4 to 32."""

    norm: Norm  # every encoder is offered one; this network has LayerNorm instead
    width: int
    depths: tuple[int, ...]
    heads: int  # of the first stage

    @nn.compact
    def __call__(self, images: Features) -> list[Features]:
        dtype, features = images.dtype, []
        channels = self.heads * max(_HEAD_WIDTH * self.width // 64, 1)
        x = Dense(channels, dtype, name="embed")(patches(images, 4))
        x = LayerNorm(1e-5, name="embed_norm")(x)
        for stage, depth in enumerate(self.depths):
            if stage:  # its four neighbours are joined column by column
                x = patches(x.swapaxes(1, 2), 2).swapaxes(1, 2)
                x = LayerNorm(1e-5, name=f"merge{stage}_norm")(x)
                x = Dense(channels << stage, dtype, False, name=f"merge{stage}_reduction")(x)
            for block in range(depth):
                shift = block % 2 * (_WINDOW // 2)
                x = Block(self.heads << stage, shift, dtype, name=f"block{stage}_{block}")(x)
            features.append(x)
        return features


def _windows(
    height: int, width: int, window: tuple[int, int], shift: int
) -> tuple[Int[np.ndarray, "windows tokens"], Int[np.ndarray, "windows tokens"]]:
    """Each window's pixels, where height × width stands for padding, and the region of each."""
    rows, columns = (
        np.roll(np.arange(side + -side % size), -shift)
        for side, size in zip((height, width), window, strict=True)
    )
    is_real = (rows < height)[:, None] & (columns < width)
    pixels = np.where(is_real, rows[:, None] * width + columns, height * width)
    regions = 2 * (rows < shift)[:, None] + (columns < shift)

    def cut(grid: Shaped[np.ndarray, "rows columns"]) -> np.ndarray:
        grid = grid.reshape(-1, window[0], len(columns) // window[1], window[1])
        return grid.swapaxes(1, 2).reshape(-1, window[0] * window[1])

    return cut(pixels), cut(regions)


def _relative_positions(window: tuple[int, int]) -> Int[np.ndarray, "tokens tokens"]:
    """The row of the bias table for each pair of a window's tokens."""
    rows, columns = np.indices(window).reshape(2, -1)
    down, across = (place[:, None] - place + _WINDOW - 1 for place in (rows, columns))
    return down * (2 * _WINDOW - 1) + across


def torch_name(layer: str) -> str:
    """timm's name for one of our layers or bare weights."""
    for ours, theirs in (
        (r"^embed$", "patch_embed.proj"),
        (r"^embed_norm", "patch_embed.norm"),
        (r"^merge(\d)_", r"layers.\1.downsample."),
        (r"^block(\d)_", r"layers.\1.blocks."),
    ):
        layer = re.sub(ours, theirs, layer)
    return layer
