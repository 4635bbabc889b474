"""Each tuned op against `lax`'s, in value and gradient."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from jaxsod import ops
from jaxsod.ops.cpu import sparse, winograd

pytestmark = pytest.mark.usefixtures("optimised")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_same(function, reference, *arrays, tolerance=1e-4):
    def value_and_gradients(f):
        def run(*arrays):
            value, pull_back = jax.vjp(f, *arrays)
            return value, *pull_back(jnp.asarray(normal(*value.shape), value.dtype))

        return jax.jit(run)(*arrays)

    ours = value_and_gradients(function)
    with ops.plain():
        expected = value_and_gradients(reference)
    chex.assert_trees_all_equal_shapes_and_dtypes(ours, expected)
    for a, b in zip(ours, expected, strict=True):
        a, b = np.float32(a), np.float32(b)
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * abs(b).max())


def lax_conv(x, kernel, stride, dilation):
    padding = [(dilation * (len(kernel) // 2),) * 2] * 2
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, None, (dilation, dilation), layout
    )


@pytest.mark.parametrize(
    ("shape", "outputs", "size", "stride", "dilation"),
    [
        ((2, 9, 7, 5), 3, 1, 1, 1),
        ((2, 9, 7, 5), 3, 1, 2, 1),
        ((2, 9, 7, 5), 1, 1, 1, 1),
        ((3, 37, 41, 64), 48, 3, 1, 1),
        ((3, 37, 41, 64), 48, 3, 1, 3),
        ((3, 37, 41, 8), 6, 3, 1, 5),
        ((1, 5, 4, 4), 6, 3, 1, 7),
        ((1, 1, 1, 4), 6, 3, 1, 1),
        ((2, 11, 8, 4), 6, 3, 2, 1),
        ((2, 17, 20, 3), 4, 7, 2, 1),
        ((2, 13, 9, 2), 1, 7, 1, 1),
    ],
)
def test_conv(shape, outputs, size, stride, dilation):
    assert_same(
        lambda x, kernel: ops.conv(x, kernel, stride, dilation),
        lambda x, kernel: lax_conv(x, kernel, stride, dilation),
        normal(*shape),
        normal(size, size, shape[-1], outputs),
    )


@pytest.mark.parametrize("tile", winograd.TILES)
@pytest.mark.parametrize("dilation", [1, 5, 16])
def test_every_winograd_tile(tile, dilation):
    assert_same(
        lambda x, kernel: winograd.conv(x, kernel, tile, dilation),
        lambda x, kernel: lax_conv(x, kernel, 1, dilation),
        normal(2, 13, 31, 3),
        normal(3, 3, 3, 5),
    )


@pytest.mark.parametrize("size", [1, 3, 7])
def test_conv_keeps_bfloat16(size):
    arrays = jnp.bfloat16(normal(2, 24, 24, 64)), jnp.bfloat16(normal(size, size, 64, 64))
    assert_same(ops.conv, lambda x, kernel: lax_conv(x, kernel, 1, 1), *arrays, tolerance=0.03)


@pytest.mark.parametrize(("stride", "inputs", "outputs"), [(2, 5, 3), (4, 2, 2), (16, 1, 1)])
def test_conv_transpose(stride, inputs, outputs):
    def function(x, kernel):
        return ops.conv_transpose(x, kernel, stride)

    x, kernel = normal(2, 5, 3, inputs), normal(2 * stride, 2 * stride, outputs, inputs)
    assert_same(function, function, x, kernel)
    expected = torch.conv_transpose2d(
        torch.tensor(x).permute(0, 3, 1, 2),
        torch.tensor(kernel).permute(3, 2, 0, 1),
        stride=stride,
        padding=stride // 2,
    )
    np.testing.assert_allclose(function(x, kernel), expected.permute(0, 2, 3, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((2, 5, 3, 4), (10, 6)),
        ((1, 1, 1, 2), (2, 2)),
        ((2, 5, 3, 4), (9, 5)),
        ((2, 9, 7, 4), (4, 3)),
        ((2, 3, 4, 1), (24, 32)),
    ],
)
def test_resize(shape, size):
    x = normal(*shape)
    assert_same(lambda x: ops.resize(x, size), lambda x: ops.resize(x, size), x)
    channels_first = torch.tensor(x).permute(0, 3, 1, 2)
    expected = torch.nn.functional.interpolate(channels_first, size, mode="bilinear")
    np.testing.assert_allclose(ops.resize(x, size), expected.permute(0, 2, 3, 1), atol=1e-5)


@pytest.mark.parametrize("size", [(10, 6), (21, 13), (5, 3)])
@pytest.mark.parametrize(("taps", "dtype"), [(3, "float32"), (1, "float32"), (3, "bfloat16")])
def test_conv_resized(size, taps, dtype):
    assert_same(
        lambda x, kernel: ops.conv_resized(x, kernel, size),
        lambda x, kernel: lax_conv(ops.resize(x, size), kernel, 1, 1),
        jnp.asarray(normal(2, 5, 3, 4), dtype),
        jnp.asarray(normal(taps, taps, 4, 6), dtype),
        tolerance=1e-4 if dtype == "float32" else 0.03,
    )


@pytest.mark.parametrize("formula", ["abcr,bxy->yacxr", "abcr,cxa->bxr"])
def test_sparse_einsum(formula):
    matrix = normal(4, 3, 4).clip(min=0)
    assert_same(
        lambda x: sparse.einsum(formula, x, matrix, x.dtype),
        lambda x: jnp.einsum(formula, x, matrix),
        normal(4, 4, 4, 5),
    )


@pytest.mark.parametrize(
    ("shape", "size"), [((2, 9, 12, 5), 7), ((1, 2, 3, 8), 7), ((3, 5, 4, 1), 3)]
)
def test_depthwise_conv(shape, size):
    assert_same(
        ops.depthwise_conv, ops.depthwise_conv, normal(*shape), normal(size, size, shape[-1])
    )


def test_attention():
    def reference(*qkv):
        split = [x.reshape(2, 7, 3, 4) for x in qkv]
        return jax.nn.dot_product_attention(*split).reshape(2, 7, 12)

    q, k, v = normal(3, 2, 7, 12)
    assert_same(lambda *qkv: ops.attention(*qkv, 3, jnp.float32), reference, q, k, v)


def test_plain_means_the_convolution_of_lax():
    def program():
        return str(jax.make_jaxpr(ops.conv)(normal(2, 48, 48, 64), normal(3, 3, 64, 64)))

    assert "conv_general_dilated" not in program()
    with ops.plain():
        assert "conv_general_dilated" in program()
