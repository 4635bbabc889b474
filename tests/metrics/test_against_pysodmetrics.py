import warnings

import hypothesis
import numpy as np
import py_sod_metrics as oracle
import pytest
from hypothesis import strategies

import jaxsod
from jaxsod import images
from jaxsod.data.scenes import scene


def reference(maps, masks):
    with warnings.catch_warnings(action="ignore"):
        meters = [
            oracle.MAE(),
            oracle.Smeasure(),
            oracle.WeightedFmeasure(),
            oracle.Fmeasure(),
            oracle.Emeasure(),
            oracle.FmeasureV2(
                {
                    "precision": oracle.PrecisionHandler(False, True),
                    "recall": oracle.RecallHandler(False, True),
                    "iou": oracle.IOUHandler(False, True),
                    "right": oracle.OverallAccuracyHandler(False, True),
                }
            ),
        ]
        for saliency, mask in zip(maps, masks, strict=True):
            for meter in meters:
                meter.step(saliency, mask)
    r = {name: value for meter in meters for name, value in meter.get_results().items()}
    p, q = r["pr"]["p"], r["pr"]["r"]
    prepared = [oracle.utils.prepare_data(*pair) for pair in zip(maps, masks, strict=True)]
    return {
        "mae": r["mae"],
        "s_measure": r["sm"],
        "weighted_f": r["wfm"],
        "max_f": r["fm"]["curve"].max(),
        "mean_f": r["fm"]["curve"].mean(),
        "max_f_of_mean_pr": (1.3 * p * q / np.maximum(0.3 * p + q, 1e-300)).max(),
        "adaptive_f": r["fm"]["adp"],
        "adaptive_precision": r["precision"]["adaptive"],
        "adaptive_recall": r["recall"]["adaptive"],
        "adaptive_iou": r["iou"]["adaptive"],
        "adaptive_mae": 1 - r["right"]["adaptive"],
        "max_e": r["em"]["curve"].max(),
        "mean_e": r["em"]["curve"].mean(),
        "adaptive_e": r["em"]["adp"],
        "accuracy": np.mean([((saliency >= 0.5) == mask).mean() for saliency, mask in prepared]),
    }


def assert_matches(maps, masks):
    ours, expected = jaxsod.score(maps, masks, salient="white").metrics, reference(maps, masks)
    if np.isnan(expected["s_measure"]):
        assert 0 <= ours.pop("s_measure") <= 1
        del expected["s_measure"]
    assert ours == pytest.approx(expected, abs=1e-6, rel=0)


def draw(kind, shape, rng):
    low, high = np.sort(rng.integers(0, 256, 2))
    blob = images.resize(scene(int(rng.integers(50)))[1], *shape)
    return {
        "empty": np.zeros(shape),
        "full": np.full(shape, 255),
        "constant": np.full(shape, high),
        "one pixel": 255
        * (np.arange(np.prod(shape)) == rng.integers(np.prod(shape))).reshape(shape),
        "specks": 255 * (rng.random(shape) < 0.05),
        "noise": rng.integers(low, high + 1, shape),
        "three levels": rng.choice([0, 50, 100], shape),
        "blob": blob,
        "dim blob": blob // 3 + low // 2,
    }[kind].astype(np.uint8)


SIDES = strategies.sampled_from([1, 2, 3, 4, 7, 8, 31, 50, 333])
MASKS = ["empty", "full", "one pixel", "specks", "blob"]


@hypothesis.settings(max_examples=600, derandomize=True, deadline=None, database=None)
@hypothesis.given(
    shape=strategies.tuples(SIDES, SIDES).filter(lambda shape: 1 < np.prod(shape) < 20_000),
    mask_kind=strategies.sampled_from(MASKS),
    map_kind=strategies.sampled_from([*MASKS, "constant", "noise", "three levels", "dim blob"]),
    seed=strategies.integers(0, 10_000),
)
def test_generated_pairs(shape, mask_kind, map_kind, seed):
    rng = np.random.default_rng(seed)
    assert_matches([draw(map_kind, shape, rng)], [draw(mask_kind, shape, rng)])


def test_a_set_with_graded_masks():
    rng = np.random.default_rng(0)
    maps = [draw(kind, (40, 60), rng) for kind in ("noise", "blob", "dim blob", "constant")]
    assert_matches(maps, [rng.integers(120, 136, (40, 60), np.uint8) for _ in maps])


@pytest.mark.parametrize("shape", [(24, 9000), (9000, 24), (700, 900)])
def test_large_images(shape):
    rng = np.random.default_rng(0)
    mask = draw("blob", shape, rng) | draw("one pixel", shape, rng)
    assert_matches([mask // 2 + rng.integers(0, 100, shape, np.uint8)], [mask])


def test_an_empty_quadrant_has_no_weight_where_the_reference_gives_nan():
    mask = np.zeros((6, 8), np.uint8)
    mask[5, 2:5] = 255
    assert np.isnan(reference([mask], [mask])["s_measure"])
    assert jaxsod.score([mask], [mask])["s_measure"] == pytest.approx(1)

    saliency, meter = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8), oracle.Smeasure()
    x, y = oracle.utils.prepare_data(saliency, mask)
    region = (meter.ssim(x[:, :4], y[:, :4]) + meter.ssim(x[:, 4:], y[:, 4:])) / 2
    expected = (meter.object(x, y) + region) / 2
    assert jaxsod.score([saliency], [mask])["s_measure"] == pytest.approx(expected)


def test_one_pixel_scores_are_finite():
    pixel = np.uint8([[255]])
    assert max(jaxsod.score([pixel], [pixel]).metrics.values()) == pytest.approx(1)
