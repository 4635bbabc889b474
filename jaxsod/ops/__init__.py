"""Convolution, pooling and resizing: one definition each, lowered well for each backend."""

from jaxsod.ops.backend import plain
from jaxsod.ops.convolution import conv, conv_transpose
from jaxsod.ops.pooling import max_pool
from jaxsod.ops.resizing import resize
from jaxsod.ops.transformer import attention, gelu, linear

__all__ = ["attention", "conv", "conv_transpose", "gelu", "linear", "max_pool", "plain", "resize"]
