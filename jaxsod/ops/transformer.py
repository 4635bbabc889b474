"""The products of a transformer: multiplied in a chosen type, and summed in float32."""

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

Tokens = Float[Array, "batch tokens channels"]


def _product(a: Array, b: Array, dtype: DTypeLike) -> Array:
    return jnp.matmul(a.astype(dtype), b.astype(dtype), preferred_element_type=jnp.float32)


def linear(x: Tokens, kernel: Float[Array, "channels outputs"], dtype: DTypeLike) -> Tokens:
    return _product(x.reshape(-1, x.shape[-1]), kernel, dtype).reshape(*x.shape[:-1], -1)


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


def attention(query: Tokens, key: Tokens, value: Tokens, heads: int, dtype: DTypeLike) -> Tokens:
    """Multi-head scaled dot-product attention."""
    q, k, v = (x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2) for x in (query, key, value))
    scores = _product(q * q.shape[-1] ** -0.5, k.mT, dtype)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=-1, keepdims=True)))
    mixed = _product(weights, v, dtype) / weights.sum(axis=-1, keepdims=True)
    return mixed.swapaxes(1, 2).reshape(query.shape)
