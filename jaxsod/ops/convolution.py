"""Convolution and transposed convolution, and the choice among their lowerings."""

import functools
import math

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.ops.cpu import depthwise, patches, winograd

Prepared = Float[Array, "points outputs inputs"]  # a kernel that `prepare_kernel` has transformed

_LAYOUT = ("NHWC", "HWIO", "NHWC")
# One transformed kernel matrix costs about as much as this many tiles: to read, and to make too.
_READING, _MAKING = 12, 48


@functools.partial(jax.jit, static_argnames=("stride", "dilation"))
def conv(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "size size inputs outputs"] | Prepared,
    stride: int = 1,
    dilation: int = 1,
) -> Float[Array, "batch rows columns outputs"]:
    """Convolution with an odd kernel, padded equally on all sides as PyTorch pads it."""
    if kernel.ndim == 3:
        return winograd.conv_prepared(x, kernel, dilation)
    size = len(kernel)
    pad = dilation * (size // 2)
    if not tuned_for_cpu():
        return lax.conv_general_dilated(
            x, kernel, (stride,) * 2, [(pad, pad)] * 2, None, (dilation,) * 2, _LAYOUT
        )
    if size == 3 and stride == 1 and (tile := _winograd_tile(x.shape, dilation, _MAKING)):
        return winograd.conv(x, kernel, tile, dilation)
    return patches.conv(x, kernel, patches.Windows(x.shape[:3], size, stride, dilation, pad))


@functools.partial(jax.jit, static_argnames="stride")
def conv_transpose(
    x: Float[Array, "batch height width inputs"],
    kernel: Float[Array, "2*stride 2*stride outputs inputs"],
    stride: int,
) -> Float[Array, "batch stride*height stride*width outputs"]:
    """The transposed convolution that enlarges an image exactly `stride` times (an even number)."""
    size, pad = 2 * stride, stride // 2
    if not tuned_for_cpu():
        padding = [(size - 1 - pad,) * 2] * 2
        return lax.conv_transpose(x, kernel, (stride,) * 2, padding, None, _LAYOUT, True)
    shape = (len(x), stride * x.shape[1], stride * x.shape[2])
    windows = patches.Windows(shape, size, stride, 1, pad)
    return patches.conv_transpose(x, kernel, windows)


@jax.jit
def depthwise_conv(
    x: Float[Array, "batch height width channels"], kernel: Float[Array, "size size channels"]
) -> Float[Array, "batch height width channels"]:
    """Each channel with an odd kernel of its own."""
    if tuned_for_cpu():
        return depthwise.conv(x, kernel)
    return lax.conv_general_dilated(
        x, kernel[:, :, None], (1, 1), "SAME", None, None, _LAYOUT, x.shape[-1]
    )


def is_worth_preparing(kernel: Array | np.ndarray) -> bool:
    """A smaller kernel is transformed in no time."""
    return tuned_for_cpu() and kernel.shape[:-2] == (3, 3) and kernel.size >= 2**18


def prepare_kernel(
    shape: tuple[int, ...], kernel: Float[Array, "size size inputs outputs"], dilation: int
) -> Prepared | None:
    """For many calls of `conv` at stride 1 on inputs of this shape. None if it would not gain."""
    tile = is_worth_preparing(kernel) and _winograd_tile(shape, dilation, _READING)
    return winograd.transformed(kernel, tile).mT if tile else None


def _winograd_tile(shape: tuple[int, ...], dilation: int, kernel_cost: int) -> int | None:
    """The tile size that costs least, or None if patches cost less still."""

    def cost(tile: int) -> int:
        tiles = shape[0] * math.prod(
            winograd.tile_count(side, tile, dilation) for side in shape[1:3]
        )
        return (tile + 2) ** 2 * (tiles + kernel_cost)

    best = min(winograd.TILES, key=cost)
    return best if cost(best) < 0.7 * 9 * math.prod(shape[:3]) else None
