"""The steps of a transformer: multiplied in a chosen type, and summed in float32."""

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxsod.ops.backend import tuned_for_cpu
from jaxsod.ops.cpu import products

Tokens = Float[Array, "batch *tokens channels"]


def _product(a: Array, b: Array, dtype: DTypeLike) -> Array:
    product = products.matmul if tuned_for_cpu() else products.times
    return product(a.astype(dtype), b.astype(dtype))


def linear(x: Tokens, kernel: Float[Array, "channels outputs"], dtype: DTypeLike) -> Tokens:
    return _product(x.reshape(-1, x.shape[-1]), kernel, dtype).reshape(*x.shape[:-1], -1)


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


def standardise(x: Tokens, epsilon: float) -> Tokens:
    """LayerNorm without its scale and bias."""
    centred = x - x.mean(axis=-1, keepdims=True, dtype=jnp.float32)
    return centred * jax.lax.rsqrt((centred * centred).mean(axis=-1, keepdims=True) + epsilon)


def attention(
    query: Tokens,
    key: Tokens,
    value: Tokens,
    heads: int,
    dtype: DTypeLike,
    bias: Float[Array, "*groups heads tokens tokens"] | None = None,
) -> Tokens:
    """Multi-head scaled dot-product attention, along the last axis of tokens."""
    q, k, v = (x.reshape(*x.shape[:-1], heads, -1).swapaxes(-3, -2) for x in (query, key, value))
    scores = _product(q * q.shape[-1] ** -0.5, k.mT, dtype)
    scores = scores if bias is None else scores + bias
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=-1, keepdims=True)))
    mixed = _product(weights, v, dtype) / weights.sum(axis=-1, keepdims=True)
    return mixed.swapaxes(-3, -2).reshape(query.shape)
