import jax
import numpy as np
import optax
import pytest
import torch

from jaxsod.config import OptimizerConfig
from jaxsod.config_io import load_config
from jaxsod.training.optimizers import make_optimizer, make_schedule


def test_aanet_warms_up_for_a_tenth_then_decays_linearly():
    rates = make_schedule(load_config("aanet").optimizer, 1000)(np.arange(1000))
    expected = {0: 0.0005, 49: 0.025, 99: 0.05, 100: 0.05, 550: 0.025, 999: 0.05 / 900}
    np.testing.assert_allclose(rates[np.array(list(expected))], list(expected.values()), rtol=1e-5)


def test_sdcnet_has_the_rates_of_section_5_2():
    rates = make_schedule(load_config("sdcnet").optimizer, 45 * 100)(np.arange(4500))
    np.testing.assert_allclose(
        rates, np.repeat([22e-4, 22e-5, 22e-6], [3000, 1000, 500]), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "reference", "encoder_scale"),
    [
        ("aanet", lambda groups: torch.optim.SGD(groups, momentum=0.9, weight_decay=5e-4), 0.1),
        ("sdcnet", lambda groups: torch.optim.Adam(groups, betas=(0.8657, 0.9995)), 1),
    ],
)
def test_updates_match_pytorch(name, reference, encoder_scale):
    config, rng = load_config(name).optimizer, np.random.default_rng(0)
    params = {part: {"w": rng.standard_normal(5, np.float32)} for part in ("encoder", "decoder")}
    tensors = {part: torch.tensor(tree["w"]) for part, tree in params.items()}
    theirs = reference([{"params": [tensor]} for tensor in tensors.values()])
    ours = make_optimizer(config, 20)
    state, update = ours.init(params), jax.jit(ours.update)
    for rate in make_schedule(config, 20)(np.arange(20)).tolist():
        gradients = {part: {"w": rng.standard_normal(5, np.float32)} for part in params}
        updates, state = update(gradients, state, params)
        params = optax.apply_updates(params, updates)
        for part, group, scale in zip(
            tensors, theirs.param_groups, (encoder_scale, 1), strict=True
        ):
            tensors[part].grad, group["lr"] = torch.tensor(gradients[part]["w"]), rate * scale
        theirs.step()
    for part, tensor in tensors.items():
        np.testing.assert_allclose(params[part]["w"], tensor, atol=3e-6)


@pytest.mark.parametrize(
    ("schedule", "reference"),
    [
        ("cosine", lambda sgd: torch.optim.lr_scheduler.CosineAnnealingLR(sgd, 50)),
        ("polynomial", lambda sgd: torch.optim.lr_scheduler.PolynomialLR(sgd, 50, power=0.9)),
    ],
)
def test_schedules_match_pytorch(schedule, reference):
    sgd = torch.optim.SGD([torch.zeros(1)], lr=0.05)
    scheduler, expected = reference(sgd), []
    for _ in range(50):
        expected += scheduler.get_last_lr()
        sgd.step(), scheduler.step()
    rates = make_schedule(OptimizerConfig(schedule=schedule), 50)(np.arange(50))
    np.testing.assert_allclose(rates, expected, atol=1e-7)


def test_clipping_scales_the_whole_gradient_and_a_trunk_takes_the_encoders_rate():
    optimizer = make_optimizer(
        OptimizerConfig(learning_rate=1, clip_norm=1, encoder_rate_scale=0.1), 9
    )
    gradients = {"trunk": np.float32([3]), "encoder": np.float32([4]), "decoder": np.float32([12])}
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    expected = {"trunk": -0.3 / 13, "encoder": -4 / 13, "decoder": -12 / 13}
    assert {part: float(u[0]) for part, u in updates.items()} == pytest.approx(expected)
