"""Convolution and its transpose as one matrix product over image patches."""

import dataclasses

import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxsod.ops.cpu import sparse
from jaxsod.ops.cpu.hints import sealed
from jaxsod.ops.cpu.products import times, times_transposed, transposed_times

Image = Float[Array, "batch height width channels"]
Patches = Float[Array, "windows size*size*channels"]


@dataclasses.dataclass(frozen=True)
class Windows:
    """A square window, sliding over images of one shape."""

    shape: tuple[int, ...]  # batch, height and width
    size: int
    stride: int
    dilation: int
    pad: int

    def grid(self) -> tuple[int, ...]:
        """The batch, and the rows and columns of windows."""
        return self.shape[0], len(self._taps(1)), len(self._taps(2))

    def cut(self, x: Image) -> Patches:
        channels = x.shape[-1]
        if not self.size == self.stride == 1:
            x = sparse.einsum("bhr,yih->byir", x.reshape(*x.shape[:2], -1), self._taps(1), x.dtype)
            x = x.reshape(*x.shape[:3], -1, channels)
            x = sparse.einsum("byiwc,xjw->byxijc", x, self._taps(2), x.dtype)
        return x.reshape(-1, self.size**2 * channels)

    def overlap_add(self, x: Patches, dtype: DTypeLike) -> Image:
        channels = x.shape[1] // self.size**2
        if not self.size == self.stride == 1:
            x = x.reshape(*self.grid(), self.size, self.size, channels)
            x = sparse.einsum("byxijc,xjw->byiwc", x, self._taps(2), x.dtype)
            x = sparse.einsum("byir,yih->bhr", x.reshape(*x.shape[:3], -1), self._taps(1), dtype)
        return x.reshape(*self.shape, channels).astype(dtype)

    def _taps(self, axis: int) -> np.ndarray:
        """[windows, size, pixels] along an axis: whether a window's tap reads a pixel."""
        side, offsets = self.shape[axis], self.dilation * np.arange(self.size)
        starts = np.arange(-self.pad, side + self.pad - offsets[-1], self.stride)
        return (starts[:, None] + offsets)[..., None] == np.arange(side)


def conv(x: Image, kernel: Float[Array, "size size inputs outputs"], windows: Windows) -> Image:
    def forward(x: Array, kernel: Array) -> Array:
        y = times(windows.cut(x), _matrix(kernel))
        return y.reshape(*windows.grid(), -1).astype(x.dtype)

    def backward(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
        dx = windows.overlap_add(times_transposed(_matrix(dy), _matrix(kernel)), x.dtype)
        # Patches are cut again rather than stored: they are large.
        dkernel = transposed_times(windows.cut(x), _matrix(dy))
        return dx, dkernel.reshape(kernel.shape).astype(kernel.dtype)

    return sealed(forward, backward)(x, kernel)


def conv_transpose(
    x: Image, kernel: Float[Array, "size size outputs inputs"], windows: Windows
) -> Image:
    def forward(x: Array, kernel: Array) -> Array:
        return windows.overlap_add(times_transposed(_matrix(x), _matrix(kernel)), x.dtype)

    def backward(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
        patches = windows.cut(dy)
        dx, dkernel = times(patches, _matrix(kernel)), transposed_times(patches, _matrix(x))
        return dx.reshape(x.shape).astype(x.dtype), dkernel.reshape(kernel.shape).astype(
            kernel.dtype
        )

    return sealed(forward, backward)(x, kernel)


def _matrix(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])
