import numpy as np
import pytest
from skimage.metrics import structural_similarity

from jaxsod import UserError
from jaxsod.config import AANetConfig, SDCNetConfig
from jaxsod.data.scenes import scene
from jaxsod.training.losses import total_loss

LOGITS = list(np.random.default_rng(0).normal(0, 2, (5, 2, 6, 7)).astype(np.float32))
MASKS = np.random.default_rng(1).uniform(-1, 2, (2, 6, 7)).clip(0, 1)
MAPS = 1 / (1 + np.exp(-np.float64(LOGITS)))
BCE = -(MASKS * np.log(MAPS) + (1 - MASKS) * np.log(1 - MAPS)).mean(axis=(1, 2, 3))


def test_aanet_is_equations_3_and_4():
    loss = total_loss("bce", AANetConfig().loss_weights, LOGITS[:4], MASKS)
    assert loss == pytest.approx(BCE[0] + 0.5 * BCE[1] + 0.25 * BCE[2] + 0.125 * BCE[3], rel=1e-5)


def test_sdcnet_is_equations_3_to_6():
    assert total_loss("bce", SDCNetConfig().loss_weights, LOGITS, MASKS) == pytest.approx(BCE.sum())


def test_iou_adds_the_share_that_does_not_overlap():
    mask, logits = np.zeros((2, 1, 100, 100), np.float32)
    mask[:, :50], logits[:] = 1, np.where(np.arange(100) < 50, 30, -30)
    extra = total_loss("bce_iou", [1], [logits], mask) - total_loss("bce", [1], [logits], mask)
    assert extra == pytest.approx(2 / 3, abs=1e-3)


def test_edge_weights_make_the_same_error_dearer_at_an_edge():
    mask = np.zeros((1, 100, 100), np.float32)
    mask[:, :50] = 1

    def loss(name, wrong_row):
        logits = 20 * mask - 10
        logits[:, wrong_row] *= -1
        return total_loss(name, [1], [logits], mask)

    assert loss("bce_iou", 49) == pytest.approx(loss("bce_iou", 5))
    assert loss("edge_weighted", 49) / loss("edge_weighted", 5) == pytest.approx(
        1 + 5 * 15 / 31, 0.01
    )


def test_a_mixture_weighs_its_terms_and_each_matches_its_definition():
    maps, axes = MAPS[0], (1, 2)
    overlap, total = (maps * MASKS).sum(axes), (maps + MASKS).sum(axes)
    iou, dice = 1 - (overlap + 1) / (total - overlap + 1), 1 - (2 * overlap + 1) / (total + 1)
    loss = total_loss("2*bce + 0.5 * iou+dice", [1], LOGITS[:1], MASKS)
    assert loss == pytest.approx(2 * BCE[0] + 0.5 * iou.mean() + dice.mean(), rel=1e-5)


def test_ssim_matches_scikit_image():
    mask = scene(0)[1] / 255
    logits = 4 * np.roll(mask, 3, axis=0) - 2 + np.random.default_rng(0).normal(0, 1, mask.shape)
    expected = structural_similarity(
        1 / (1 + np.exp(-logits)),
        mask,
        data_range=1,
        gaussian_weights=True,
        use_sample_covariance=False,
    )
    assert total_loss("ssim", [1], [logits[None]], mask[None]) == pytest.approx(
        1 - expected, abs=1e-4
    )


def test_too_few_weights_are_refused():
    with pytest.raises(UserError, match="needs 5 numbers"):
        total_loss("bce", [1.0], LOGITS, MASKS)
