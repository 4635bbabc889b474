"""The networks' heavy operations: one definition each, lowered well for each backend."""

from jaxsod.ops.backend import jit, plain
from jaxsod.ops.convolution import (
    conv,
    conv_transpose,
    depthwise_conv,
    is_worth_preparing,
    prepare_kernel,
)
from jaxsod.ops.resizing import conv_resized, resize
from jaxsod.ops.transformer import attention, gelu, linear, standardise

__all__ = [
    "attention",
    "conv",
    "conv_resized",
    "conv_transpose",
    "depthwise_conv",
    "gelu",
    "is_worth_preparing",
    "jit",
    "linear",
    "plain",
    "prepare_kernel",
    "resize",
    "standardise",
]
