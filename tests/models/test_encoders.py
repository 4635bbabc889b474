"""Pretrained encoders against PyTorch and transformers running the same weight files."""

import selectors
import socket

import huggingface_hub
import jax
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

from benchmarks import twins
from benchmarks.backbone_twins import Backbone
from jaxsod import UserError, ops, registry
from jaxsod.config import AANetConfig
from jaxsod.data.scenes import scene
from jaxsod.images import resize
from jaxsod.models import initial_variables
from jaxsod.models.encoders import dinov2, weights
from jaxsod.models.layers import batch_norm

REFERENCES = {
    "resnet50": twins.ResNet,
    "resnet18": lambda: twins.ResNet((2, 2, 2, 2), bottleneck=False),
    "vgg16": twins.VGG16,
}


def photo(height, width):
    return np.asarray(
        registry.encoders["resnet50"].normalise(resize(scene(0)[0], height, width)[None])
    )


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * abs(theirs).max())


@pytest.mark.hub
@pytest.mark.parametrize("name", REFERENCES)
def test_matches_pytorch(name):
    x, module = photo(160, 192), registry.encoders[name].module(batch_norm(train=False), 64)
    variables = weights.load(name, jax.eval_shape(module.init, jax.random.key(0), x))
    reference = REFERENCES[name]().eval()
    keys = reference.load_state_dict(
        safetensors.torch.load_file(weights.locate(name)), strict=False
    )
    assert not keys.missing_keys
    with torch.inference_mode():
        expected = reference(torch.tensor(x).permute(0, 3, 1, 2))
    features = jax.jit(module.apply)(variables, x)
    assert [f.shape[1] for f in features] == [80, 40, 20, 10, 5]
    for ours, theirs in zip(features, expected, strict=True):
        assert_close(ours, theirs.permute(0, 2, 3, 1).numpy())


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "height", "width"),
    [
        ("convnext_tiny", 64, 96),
        ("swin_tiny", 224, 224),
        ("swin_tiny", 256, 288),  # whose windows need padding
        ("dinov2_small", 112, 154),
        ("dinov2_base", 56, 84),
    ],
)
def test_matches_transformers(name, height, width):
    x, encoder = photo(height, width), registry.encoders[name]
    if encoder.trunk:
        module = dinov2.DINOv2(**encoder.trunk.keywords)
    else:
        module = encoder.module(batch_norm(train=False), 64)
    with ops.plain():
        variables = weights.load(name, jax.eval_shape(module.init, jax.random.key(0), x))
    with torch.inference_mode():
        expected = Backbone(name, weights.locate(name)).eval()(torch.tensor(x).permute(0, 3, 1, 2))
    features = jax.tree.leaves(jax.jit(module.apply)(variables, x))
    for ours, theirs in zip(features, expected, strict=True):
        assert_close(ours, theirs.numpy())


@pytest.mark.hub
def test_training_starts_from_a_local_file(tmp_path):
    tensors = safetensors.numpy.load_file(weights.locate("resnet18"))
    tensors["bn1.running_mean"] += 1
    safetensors.numpy.save_file(tensors, tmp_path / "mine.safetensors")
    path = str(tmp_path / "mine.safetensors")
    plain = {"pfem": False, "aam": False, "aam_d": False}
    variables = initial_variables(AANetConfig(encoder="resnet18", encoder_weights=path, **plain))
    stem = variables["batch_stats"]["encoder"]["stem"]["norm"]
    np.testing.assert_array_equal(stem["mean"], tensors["bn1.running_mean"])


def test_no_download_is_an_error_and_never_random_weights(monkeypatch, tmp_path):
    def refuse(*arguments, **options):
        raise ConnectionError("offline")

    monkeypatch.setenv("JAXSOD_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(UserError, match=r"(?s)could not be downloaded.*encoder_weights"):
        initial_variables(AANetConfig(encoder="resnet18", width=2))


def test_a_huge_timeout_for_the_hub_is_one_that_a_socket_takes(monkeypatch, tmp_path):
    def wait_for_a_socket(*arguments, **options):
        with socket.socket() as ready, selectors.DefaultSelector() as selector:
            selector.register(ready, selectors.EVENT_WRITE)
            selector.select(huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT)
        return tmp_path

    monkeypatch.setenv("JAXSOD_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", wait_for_a_socket)
    assert weights.locate("resnet18") == tmp_path


@pytest.mark.parametrize("content", [b"", b"PK not safetensors", safetensors.numpy.save({})])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "weights").write_bytes(content)
    config = AANetConfig(encoder="resnet18", width=2, encoder_weights=str(tmp_path / "weights"))
    with pytest.raises(UserError, match="does not hold the weights of resnet18"):
        initial_variables(config)
