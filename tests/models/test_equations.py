"""Each module against its paper's equation, written out in NumPy with batch statistics."""

import jax
import numpy as np
import pytest

from jaxsod.config import AANetConfig, SDCNetConfig
from jaxsod.models import aanet, sdcnet
from jaxsod.models.layers import batch_norm

NORM = batch_norm(train=True)


def conv(p, x, dilation=1):
    size, (_, height, width, _) = len(p["kernel"]), x.shape
    pad = dilation * (size // 2)
    x = np.pad(np.float64(x), [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    return p.get("bias", 0) + sum(
        x[:, i * dilation :, j * dilation :][:, :height, :width] @ p["kernel"][i, j]
        for i, j in np.ndindex(size, size)
    )


def deconv(p, x):
    size, (batch, height, width, _) = len(p["kernel"]), x.shape
    stride, cut = size // 2, size // 4
    y = np.zeros((batch, stride * (height + 1), stride * (width + 1), p["kernel"].shape[2]))
    for i, j in np.ndindex(height, width):
        stamp = np.einsum("bc,hwoc->bhwo", x[:, i, j], p["kernel"])
        y[:, stride * i :, stride * j :][:, :size, :size] += stamp
    return y[:, cut:-cut, cut:-cut]


def bn(p, x):
    return (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-5) * p["scale"] + p["bias"]


def conv_bn(p, x, dilation=1):
    return bn(p["norm"], conv(p["conv"], x, dilation))


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def cat(*xs):
    return np.concatenate(xs, -1)


def up(x, factor=2):
    for axis in (1, 2):
        known = np.arange(x.shape[axis])
        wanted = (np.arange(factor * len(known)) + 0.5) / factor - 0.5
        x = np.apply_along_axis(lambda v, w=wanted, k=known: np.interp(w, k, v), axis, x)
    return x


def pfem(p, f, join=np.add):
    d1 = relu(conv_bn(p["branch1"], f))
    d2 = relu(conv_bn(p["branch2"], join(f, d1), 3))
    d3 = relu(conv_bn(p["branch3"], join(f, d2), 5))
    d4 = relu(conv_bn(p["branch4"], join(f, d3), 7))
    ca = sigmoid(conv(p["excite"], relu(conv(p["squeeze"], f.mean((1, 2), keepdims=True))))) * f
    return conv_bn(p["merge"], cat(d1, d2, d3, d4, ca))


def aam(p, low, high):
    m = bn(p["low_norm"], relu(conv(p["low"], low))) * bn(
        p["high_norm"], relu(conv(p["high"], high))
    )
    return cat(high + m, low + m)


def aam_d(p, low, high):
    c = cat(high, low)
    weight = sigmoid(conv(p["attention"], cat(c.max(-1, keepdims=True), c.mean(-1, keepdims=True))))
    return relu(conv_bn(p["merge"], aam(p["aam"], low, high) + c * weight))


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def pyramid():
    return [normal(2, 32 >> i, 32 >> i, 3 + i) for i in range(5)]


@pytest.fixture
def check(randomise):
    def compare(module, equation, *inputs, **static):
        variables = randomise(
            jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs, **static))
        )
        apply = jax.jit(lambda v, *x: module.apply(v, *x, **static, mutable="batch_stats")[0])
        expected = equation(variables["params"], *inputs)
        np.testing.assert_allclose(apply(variables, *inputs), expected, atol=3e-4)

    return compare


@pytest.mark.parametrize(("name", "join"), [("add", np.add), ("concat", cat)])
def test_pfem_is_equation_1(check, name, join):
    check(aanet.PFEM(NORM, name), lambda p, f: pfem(p, f, join), normal(2, 17, 16, 8))


def test_aam_is_equation_2(check):
    def equation(p, low, high):
        return np.split(aam(p, low, up(high)), 2, axis=-1)

    check(aanet.AAM(NORM), equation, normal(2, 10, 8, 4), normal(2, 5, 4, 4))


def test_aam_d_is_section_3_4(check):
    low, high = normal(2, 10, 8, 4), normal(2, 5, 4, 4)
    check(aanet.AAMD(NORM), lambda p, low, high: aam_d(p, low, up(high)), low, high)


def test_aanet_is_figure_2(check):
    def equation(p, f):
        c = [pfem(p[f"pfem{i}"], conv(p[f"reduce{i}"], f[i - 1])) for i in range(1, 6)]
        x, predictions = relu(conv_bn(p["top"], f[4])), {}
        for i in (4, 3, 2, 1):
            x = aam_d(p[f"decoder{i}"], aam(p[f"aam{i}"], c[i - 1], up(c[i])), up(x))
            predictions[i] = up(conv(p[f"head{i}"], x), 2**i)[..., 0]
        return [predictions[i] for i in (1, 2, 3, 4)]

    check(aanet.AANet(AANetConfig(width=4), NORM), equation, pyramid(), size=(64, 64))


@pytest.mark.parametrize("sources", [(2, 3, 4), (4, 4, 4)])
def test_sdcnet_is_figure_6_and_equation_5(check, sources):
    def equation(p, f):
        x, sides = f[4], {}
        for k in (4, 3, 2, 1):
            stage = p[f"stage{k}"]
            x = cat(relu(bn(stage["up_norm"], deconv(stage["up"], x))), f[k - 1])
            x = relu(conv_bn(stage["conv2"], relu(conv_bn(stage["conv1"], x))))
            sides[k] = conv(p[f"side{k}"], x)
            if link := p.get(f"connection{k}"):
                deep = deconv(link["up"], sides[sources[k - 1]])
                sides[k] = relu(conv_bn(link["merge"], cat(sides[k], deep)))
        heads = {k: p[f"output{k}"] for k in (1, 2, 3, 4)}
        a = [deconv(h["up"], conv(h["classifier"], sides[k]))[..., 0] for k, h in heads.items()]
        return [np.tensordot(p["fusion"], a, 1), *a]

    config = SDCNetConfig(width=2, side_width=3, connections=sources)
    check(sdcnet.SDCNet(config, NORM), equation, pyramid(), size=(64, 64))


def test_side_outputs_start_as_bilinear():
    x, module = normal(1, 5, 5, 3), sdcnet.SideOutput()
    logits, variables = jax.jit(lambda: module.init_with_output(jax.random.key(0), x, (20, 20)))()
    expected = up(conv(jax.device_get(variables["params"]["classifier"]), x), 4)[..., 0]
    np.testing.assert_allclose(logits[:, 2:-2, 2:-2], expected[:, 2:-2, 2:-2], atol=1e-6)


def test_running_statistics_move_a_tenth_of_the_way(randomise):
    x, module = normal(2, 9, 8, 4), aanet.AAM(NORM)
    variables = randomise(jax.eval_shape(module.init, jax.random.key(0), x, x))
    _, updated = jax.jit(lambda v: module.apply(v, x, x, mutable="batch_stats"))(variables)
    seen, old = relu(conv(variables["params"]["low"], x)), variables["batch_stats"]["low_norm"]
    for name, batch in (("mean", seen.mean((0, 1, 2))), ("var", seen.var((0, 1, 2)))):
        new = updated["batch_stats"]["low_norm"][name]
        np.testing.assert_allclose(new, 0.9 * old[name] + 0.1 * batch, atol=1e-5)
