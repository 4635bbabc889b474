"""Bilinear resizing, alone and before a convolution."""

import functools

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.ops.convolution import conv
from jaxsod.ops.cpu import sparse


@functools.partial(jax.jit, static_argnames="size")
def resize(
    x: Float[Array, "batch height width channels"], size: tuple[int, ...]
) -> Float[Array, "batch rows columns channels"]:
    """Bilinear interpolation between pixel centres, as PyTorch's `align_corners=False`."""
    batch, _, _, channels = x.shape
    if tuned_for_cpu() and channels > 1:  # `jax.image.resize` multiplies by dense matrices
        return _sum_of_taps(x[:, :, :, None, None], size)
    return jax.image.resize(x, (batch, *size, channels), "bilinear", antialias=False)


@functools.partial(jax.jit, static_argnames="size")
def conv_resized(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "taps taps inputs outputs"],
    size: tuple[int, ...],
) -> Float[Array, "batch rows columns outputs"]:
    """`conv(resize(x, size), kernel)`."""
    if not tuned_for_cpu() or size[0] < 2 * x.shape[1]:
        return conv(resize(x, size), kernel)
    # Both steps are linear, so each tap's channel product can be made before the enlargement.
    taps, _, inputs, outputs = kernel.shape
    products = conv(x, kernel.transpose(2, 0, 1, 3).reshape(1, 1, inputs, -1))
    return _sum_of_taps(products.reshape(*x.shape[:3], taps, taps, outputs), size)


def _sum_of_taps(
    x: Float[Array, "batch height width taps taps channels"], size: tuple[int, ...]
) -> Float[Array, "batch rows columns channels"]:
    """Resizes each tap's image, shifts it as a convolution would, and adds them up."""
    batch, height, width, taps, _, _ = x.shape
    x = sparse.einsum("bhwijc,jxw->bhixc", x, _interpolation(width, size[1], taps), x.dtype)
    x = x.reshape(batch, height, taps, -1)
    x = sparse.einsum("bhir,iyh->byr", x, _interpolation(height, size[0], taps), x.dtype)
    return x.reshape(batch, *size, -1)


def _interpolation(before: int, after: int, taps: int) -> Float[np.ndarray, "taps after before"]:
    centres = ((np.arange(after) + 0.5) * before / after - 0.5).clip(0, before - 1)
    weights = (1 - abs(centres[:, None] - np.arange(before))).clip(min=0)
    return np.stack([np.eye(after, k=tap - taps // 2) @ weights for tap in range(taps)])
