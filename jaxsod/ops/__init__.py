"""The networks' heavy operations: one definition each, lowered well for each backend."""

from jaxsod.ops.backend import jit, plain
from jaxsod.ops.convolution import conv, conv_transpose
from jaxsod.ops.normalising import batch_norm, normalise
from jaxsod.ops.pooling import max_pool
from jaxsod.ops.resizing import resize
from jaxsod.ops.transformer import attention, gelu, linear

__all__ = [
    "attention",
    "batch_norm",
    "conv",
    "conv_transpose",
    "gelu",
    "jit",
    "linear",
    "max_pool",
    "normalise",
    "plain",
    "resize",
]
