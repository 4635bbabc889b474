"""Batch normalisation during training."""

import functools
import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsod.ops.backend import materialised, tuned_for_cpu, unfused

Features = Float[Array, "batch height width channels"]
Channels = Float[Array, " channels"]

EPSILON = 1e-5


def normalise(
    x: Features, mean: Channels, var: Channels, scale: Channels, bias: Channels
) -> Features:
    gain = scale * jax.lax.rsqrt(var + EPSILON)
    return (x * gain + (bias - mean * gain)).astype(x.dtype)


@functools.partial(jax.jit, static_argnames="axis_name")
def batch_norm(
    x: Features, scale: Channels, bias: Channels, axis_name: str | None = None
) -> tuple[Features, Channels, Channels]:
    """`x` normalised by its mean and variance over all devices of `axis_name`, and those two."""
    y, mean, var = (_tuned if tuned_for_cpu() else _batch_norm)(x, scale, bias, axis_name)
    return y, jax.lax.stop_gradient(mean), jax.lax.stop_gradient(var)


def _mean_product(*factors: Features) -> Channels:
    def product(*factors: Array) -> Array:
        return functools.reduce(jnp.multiply, [factor.astype(jnp.float32) for factor in factors])

    if not tuned_for_cpu() or len(factors) == 1:
        return product(*factors).mean(axis=(0, 1, 2))
    # A reduction would first store the whole product. Summing slices in the loop shrinks it.
    parts = math.gcd(math.prod(factors[0].shape[:3]), 8)
    total = unfused(
        lambda *xs: sum(product(*(x[i] for x in xs)) for i in range(parts)),
        *(factor.reshape(parts, -1) for factor in factors),
    )
    return total.reshape(-1, factors[0].shape[-1]).mean(axis=0) / parts


def _across_devices(means: tuple[Channels, ...], axis_name: str | None) -> tuple[Channels, ...]:
    return tuple(jax.lax.pmean(jnp.stack(means), axis_name)) if axis_name else means


def _batch_norm(
    x: Features, scale: Channels, bias: Channels, axis_name: str | None
) -> tuple[Features, Channels, Channels]:
    mean, square = _across_devices((_mean_product(x), _mean_product(x, x)), axis_name)
    var = jnp.maximum(square - mean * mean, 0)
    return normalise(x, mean, var, scale, bias), mean, var


def _forward(x: Features, scale: Channels, bias: Channels, axis_name: str | None) -> tuple:
    x = materialised(x)
    y, mean, var = _batch_norm(x, scale, bias, axis_name)
    return (y, mean, var), (x, mean, var, scale)


def _backward(axis_name: str | None, saved: tuple, cotangents: tuple) -> tuple[Array, ...]:
    # By hand, so that only x is kept for it. Automatic differentiation keeps x - mean as well.
    (x, mean, var, scale), dy = saved, materialised(cotangents[0])
    spread = jax.lax.rsqrt(var + EPSILON)
    dbias = _mean_product(dy)
    dscale = (_mean_product(dy, x) - mean * dbias) * spread
    shift, slope = _across_devices((dbias, dscale * spread), axis_name)
    dx = scale * spread * (dy - shift - (x - mean) * slope)
    count = x.size // len(scale)
    return dx.astype(x.dtype), dscale * count, dbias * count


_tuned = jax.custom_vjp(_batch_norm, nondiff_argnums=(3,))
_tuned.defvjp(_forward, _backward)
