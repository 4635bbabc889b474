import subprocess
import sys
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from PIL import Image

import jaxsod as api
from jaxsod import UserError, images, ops
from jaxsod.config import AANetConfig, SDCNetConfig
from jaxsod.data.scenes import scene
from jaxsod.inference.onnx import export
from jaxsod.inference.onnx.translation import translate
from jaxsod.models import Network, variable_shapes
from jaxsod.runs.model import TrainedModel

ROOT = Path(__file__).parents[2]


def batch(size, count=3):
    return np.stack([images.resize(scene(10_000 + i)[0], size, size) for i in range(count)])


def run(model, image):
    return onnxruntime.InferenceSession(model).run(["mask"], {"image": image})[0]


@pytest.mark.parametrize("name", ["format-1/export-aanet", "format-2/run-sdcnet"])
def test_the_file_gives_the_detectors_masks_for_any_batch(jaxsod, name):
    folder = ROOT / "tests/fixtures" / name
    jaxsod("export", "--model", folder, "--format", "onnx", "--out", "model.onnx")
    detector = api.load(folder)
    photos = batch(detector.model.size, count=5)
    masks = run("model.onnx", photos)
    assert masks.dtype == np.float32
    assert masks.std() > 0.01
    np.testing.assert_allclose(masks, detector(list(photos)), atol=1e-4)
    assert "exists" in jaxsod("export", "--model", folder, "--out", "model.onnx", status=1)


@pytest.mark.parametrize(
    "config",
    [
        AANetConfig(encoder="resnet50", encoder_width=4, pretrained=False, width=(4,)),
        SDCNetConfig(encoder="vgg16", encoder_width=4, pretrained=False, width=4, side_width=4),
        *(
            SDCNetConfig(encoder=name, encoder_width=8, pretrained=False, width=4, ablation="skips")
            for name in ("convnext_tiny", "swin_tiny")
        ),
    ],
    ids=lambda config: config.encoder,
)
def test_each_family_of_backbones_matches(config):
    def drawn(path, leaf):
        if path[-1].key in ("var", "scale"):
            return rng.uniform(0.5, 1.5, leaf.shape).astype(np.float32)
        return rng.normal(
            0, 0.1 if leaf.ndim == 1 else np.prod(leaf.shape[:-1]) ** -0.5, leaf.shape
        ).astype(np.float32)

    rng = np.random.default_rng(0)
    variables = jax.tree.map_with_path(drawn, variable_shapes(config))
    function, weights = export.in_one_piece(TrainedModel("", config, 64, variables, 0), False)
    with ops.plain():
        expected = jax.nn.sigmoid(jax.jit(Network(config).apply)(variables, batch(64))[0])
    assert expected.std() > 1e-3
    np.testing.assert_allclose(
        run(translate(function, weights, 64), batch(64)), expected, atol=1e-4
    )


class Zoo(nn.Module):
    """What a user's network might use, and ours do not."""

    @nn.compact
    def __call__(self, image):
        x = nn.gelu(nn.Conv(8, (3, 3), 2)(image / 255))
        x = nn.silu(nn.ConvTranspose(8, (3, 3), (2, 2))(nn.GroupNorm(2)(x)))
        x = nn.softplus(x) + nn.elu(x) * nn.leaky_relu(x)[:, ::-1]
        small = nn.avg_pool(x, (3, 3), (4, 4), "SAME").reshape(len(x), -1, 8)
        small = nn.MultiHeadDotProductAttention(2)(nn.LayerNorm()(small)).reshape(len(x), 4, 4, 8)
        x += (
            jax.image.resize(small, x.shape, "nearest")
            + jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")[:, 2:, :-2]
        )
        return jnp.where(
            x[..., 0] > 1, x.cumsum(1)[..., 1], jnp.stack(jnp.unstack(x, axis=3)[2:4]).var(0)
        )


def test_a_users_layers_match():
    variables = Zoo().init(jax.random.key(0), batch(16))
    masks = run(translate(Zoo().apply, variables, 16), batch(16))
    np.testing.assert_allclose(masks, Zoo().apply(variables, batch(16)), atol=1e-4)


def test_what_cannot_be_translated_is_named():
    with pytest.raises(UserError, match="JAX's sort"):
        translate(lambda _, image: jnp.sort(image / 255)[..., 0], {}, 16)


def test_a_file_that_differs_from_jax_is_not_written(jaxsod, trained_run, monkeypatch):
    from jaxsod.inference.onnx.primitives import RULES

    monkeypatch.setitem(RULES, "tanh", RULES["logistic"])
    assert "differ" in jaxsod("export", "--model", trained_run, "--out", "m.onnx", status=1)
    assert not Path("m.onnx").exists()


@pytest.mark.hub
@pytest.mark.usefixtures("optimised")
def test_the_example_cuts_out_with_the_built_in_model(jaxsod):
    jaxsod("export", "--model", "aanet_dino", "--format", "onnx", "--out", "m.onnx", "--size=400")
    example, photo = ROOT / "examples/onnx_cutout.py", ROOT / "docs/photos/astronaut.jpg"
    assert len(example.read_text().splitlines()) <= 15
    subprocess.run([sys.executable, example, "m.onnx", photo, "cutout.png"], check=True)
    cutout = np.asarray(Image.open("cutout.png"))
    assert (cutout[120, 225, 3], cutout[60, 320].max()) == (255, 0)
