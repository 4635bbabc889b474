import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax.traverse_util import flatten_dict

from benchmarks import twins
from jaxsod import ops
from jaxsod.config import CONNECTION_MODES, AANetConfig, SDCNetConfig
from jaxsod.config_io import config_names, load_config
from jaxsod.models import Network, variable_shapes
from jaxsod.training.losses import total_loss

SMALL = {"encoder": "resnet18", "encoder_width": 4, "pretrained": False}
NARROW = {"aanet": AANetConfig(width=16, **SMALL), "sdcnet": SDCNetConfig(width=4, **SMALL)}
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)


def output_shapes(config, size=64, dtype=jnp.float32):
    images = jax.ShapeDtypeStruct((2, size, size, config.channels), jnp.uint8)
    with ops.plain():
        return jax.eval_shape(Network(config, dtype).init_with_output, jax.random.key(0), images)


@pytest.mark.parametrize(("name", "millions"), [("aanet", 38), ("sdcnet", 56)])
def test_full_size(name, millions):
    params = variable_shapes(load_config(name).model)["params"]
    assert round(sum(leaf.size for leaf in jax.tree.leaves(params)) / 1e6) == millions


@pytest.mark.parametrize("name", config_names())
def test_every_config_gives_float32_maps_in_mixed_precision(name):
    config = load_config(name)
    outputs, variables = output_shapes(config.model, config.data.size, jnp.bfloat16)
    assert len(outputs) == len(config.model.loss_weights)
    chex.assert_shape(outputs, (2, config.data.size, config.data.size))
    assert {leaf.dtype.name for leaf in jax.tree.leaves((outputs, variables))} == {"float32"}


@pytest.mark.parametrize(
    ("config", "maps", "present", "absent"),
    [
        (AANetConfig(aam_d=False, aam=False, pfem=False, **SMALL), 4, "widen1", "attention"),
        (AANetConfig(aam=False, pfem=False, **SMALL), 4, "attention", "aam1"),
        (AANetConfig(pfem=False, **SMALL), 4, "aam1", "pfem1"),
        (SDCNetConfig(ablation="fcn", **SMALL), 1, "classifier", "stage1"),
        (SDCNetConfig(ablation="encoder_decoder", **SMALL), 1, "stage1", "side2"),
        (SDCNetConfig(ablation="skips", **SMALL), 1, "stage1", "side2"),
        (SDCNetConfig(ablation="side_outputs", **SMALL), 4, "side4", "fusion"),
        (SDCNetConfig(encoder="vgg16"), 5, "fusion", "stem"),
    ],
)
def test_ablations(config, maps, present, absent):
    outputs, variables = output_shapes(config)
    chex.assert_shape(outputs, (2, 64, 64))
    names = {name for path in flatten_dict(variables["params"]) for name in path}
    assert (len(outputs), present in names, absent in names) == (maps, True, False)


@pytest.mark.parametrize("network", [AANetConfig, SDCNetConfig])
@pytest.mark.parametrize("encoder", ["convnext_tiny", "swin_tiny", "dinov2_base"])
def test_both_networks_take_the_newer_backbones(network, encoder):
    config = network(encoder=encoder, train_trunk=encoder == "dinov2_base")
    outputs, variables = output_shapes(config, 96, jnp.bfloat16)
    chex.assert_shape(outputs, (2, 96, 96))
    assert "frozen" not in variables
    assert ("trunk" in variables["params"]) == config.train_trunk


def test_skips_widen_the_stages():
    def inputs(ablation):
        params = variable_shapes(SDCNetConfig(ablation=ablation, **SMALL))["params"]
        return params["decoder"]["stage1"]["conv1"]["conv"]["kernel"].shape[2]

    assert (inputs("encoder_decoder"), inputs("skips")) == (64, 64 + 4)


def test_the_six_connection_modes_are_six_networks():
    def strides(mode):
        decoder = variable_shapes(SDCNetConfig(connections=mode, **SMALL))["params"]["decoder"]
        return tuple(len(decoder[f"connection{k}"]["up"]["kernel"]) // 2 for k in (1, 2, 3))

    assert {strides(mode) for mode in CONNECTION_MODES} == {
        (first, second, 2) for first in (2, 4, 8) for second in (2, 4)
    }


@pytest.mark.parametrize("name", NARROW)
def test_outputs_and_gradients_match_the_pytorch_twin(name, randomise, monkeypatch):
    """Every parameter gets a gradient, and the one that the benchmark's twin gets."""
    # With so few channels, oneDNN's AVX2 kernel for a 1×1 convolution's gradient can hang.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    config, masks = NARROW[name], np.float32(IMAGES[..., 0] > 128)
    variables = randomise(variable_shapes(config))

    def loss(params):
        outputs, _ = Network(config).apply(
            variables | {"params": params}, IMAGES, train=True, mutable="batch_stats"
        )
        return total_loss("bce", config.loss_weights, outputs, masks), outputs

    gradients, outputs = jax.jit(jax.grad(loss, has_aux=True))(variables["params"])
    assert [path for path, g in flatten_dict(gradients).items() if not abs(g).max() > 0] == []

    def twin(variables):
        encoder = twins.ResNet((2, 2, 2, 2), bottleneck=False, width=4)
        return twins.Network(name, encoder, width=np.ravel(config.width)[0]).load_variables(
            variables
        )

    reference = twin(variables)
    expected = reference(twins.normalise(IMAGES))
    np.testing.assert_allclose(outputs, torch.stack(expected).detach(), atol=2e-3)
    bce = torch.nn.functional.binary_cross_entropy_with_logits
    terms = zip(config.loss_weights, expected, strict=True)
    sum(weight * bce(logits, torch.tensor(masks)) for weight, logits in terms).backward()
    ours = torch.cat(
        [p.detach().ravel() for p in twin(variables | {"params": gradients}).parameters()]
    )
    theirs = torch.cat([p.grad.ravel() for p in reference.parameters()])
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


class Variants(chex.TestCase):
    @chex.variants(with_jit=True, with_pmap=True)
    def test_an_image_does_not_depend_on_its_batch(self):
        config = SDCNetConfig(ablation="fcn", **SMALL)
        variables = jax.tree.map(
            lambda leaf: np.random.default_rng(0).uniform(0, 0.1, leaf.shape).astype(np.float32),
            variable_shapes(config),
        )
        apply = self.variant(lambda images: Network(config).apply(variables, images)[0])
        logits = apply(IMAGES)
        chex.assert_shape(logits, (2, 64, 64))
        chex.assert_type(logits, jnp.float32)
        chex.assert_trees_all_close(apply(IMAGES[[1, 1]])[0], logits[1], rtol=1e-5)
