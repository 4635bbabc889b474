"""The metrics of high-resolution papers, against PySODMetrics or their definitions."""

import cv2
import numpy as np
import py_sod_metrics as sod
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize

import jaxsod
from jaxsod.metrics.skeleton import skeleton

IN_PYSODMETRICS = "hce", "si_mae", "max_iou", "mean_iou", "max_dice", "mean_dice", "ber"


def generated(seed):
    """Blobs with holes, specks and thin lines, and a map that gets some of each wrong."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(20, 260, 2))

    def field(scale):
        values = ndimage.gaussian_filter(rng.standard_normal(shape), scale)
        return values / values.std()

    base = field(rng.uniform(4, 16))  # PySODMetrics overflows with more than 53 objects
    mask = np.uint8(255) * (base > rng.uniform(0, 1.5))
    for ends in rng.integers(0, min(shape), (3, 2, 2)).tolist():
        cv2.line(mask, *ends, 255, int(rng.integers(1, 4)))
    mask[:, :2] = 0  # PySODMetrics gives NaN where the objects' boxes cover the image
    logits = 4 * (base - 0.7 + rng.uniform(0, 1) * field(rng.uniform(1, 12)))
    return (rng.choice([200, 255]) / (1 + np.exp(-logits))).astype(np.uint8), mask


def reference(maps, masks):
    handlers = {
        "iou": sod.IOUHandler(with_dynamic=True, with_adaptive=False),
        "dice": sod.DICEHandler(with_dynamic=True, with_adaptive=False),
        "ber": sod.BERHandler(with_dynamic=False, with_adaptive=False, with_binary=True),
    }
    meters = sod.HumanCorrectionEffortMeasure(), sod.SizeInvarianceMAE(), sod.FmeasureV2(handlers)
    for saliency, mask in zip(maps, masks, strict=True):
        for meter in meters:
            meter.step(saliency, mask)
    results = {name: value for meter in meters for name, value in meter.get_results().items()}
    for name in ("iou", "dice"):
        curve = results.pop(name)["dynamic"]
        results |= {f"max_{name}": curve.max(), f"mean_{name}": curve.mean()}
    return results | {"ber": results["ber"]["binary"]}


def assert_matches(maps, masks):
    scores = jaxsod.score(maps, masks, salient="white", metrics=IN_PYSODMETRICS)
    ours = {name: scores[name] for name in IN_PYSODMETRICS}
    assert ours == pytest.approx(reference(maps, masks), abs=1e-6, rel=0)


@pytest.mark.parametrize("seeds", np.arange(120).reshape(4, -1), ids=lambda seeds: str(seeds[0]))
def test_generated_pairs(seeds):
    for seed in seeds:
        assert_matches(*zip(generated(seed), strict=True))
    assert_matches(*zip(*map(generated, seeds[:5]), strict=True))


def test_empty_maps_and_masks():
    saliency, mask = generated(0)
    for pair in (
        (saliency * 0, mask),
        (saliency, mask * 0),
        (saliency * 0, mask * 0),
        (saliency | 255, mask),
    ):
        assert_matches(*zip(pair, strict=True))


@pytest.mark.parametrize("method", ["Amulet", "DSS"])
def test_published_maps(shared_data, method):
    files = sorted((shared_data / "SOD-maps/masks").iterdir())[::10]
    masks = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in files]
    maps = [
        cv2.imread(next(path.parents[1].glob(f"{method}/{path.stem}[._]*")), cv2.IMREAD_GRAYSCALE)
        for path in files
    ]
    assert_matches(*([np.pad(pixels, 1) for pixels in each] for each in (maps, masks)))  # no NaN


@pytest.mark.parametrize("density", [0.3, 0.5, 0.7, 0.9, 1])
def test_the_skeleton_is_scikit_images(density):
    mask = np.random.default_rng(0).random((150, 170)) < density
    np.testing.assert_array_equal(skeleton(mask.astype(np.uint8)), skeletonize(mask))


@pytest.mark.parametrize("seed", range(12))
def test_boundary_metrics_follow_their_definitions(seed):
    saliency, mask = (
        cv2.resize(x, None, fx=1 + seed % 4, fy=1 + seed % 4) for x in generated(seed)
    )
    truth, (height, width) = mask > 128, mask.shape
    marked = saliency > (int(saliency.min()) + int(saliency.max())) / 2
    expected = {}
    for name, share in (("boundary_iou", 0.02), ("boundary_iou:0.005", 0.005)):
        depth = max(round(share * np.hypot(height, width)), 1)
        ours, theirs = (
            x & (ndimage.distance_transform_cdt(np.pad(x, 1), "chessboard")[1:-1, 1:-1] <= depth)
            for x in (marked, truth)
        )
        expected[name] = (ours & theirs).sum() / (ours | theirs).sum()

    accuracies = []
    for i in range(5):
        radius = max(1 + int(np.floor(i * ((width + height) / 300 - 1) / 5)), 1)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        band = ndimage.binary_dilation(truth, disc) & ndimage.binary_dilation(~truth, disc)
        accuracies.append(((saliency > 128) == truth)[band].mean())
    expected["mba"] = np.mean(accuracies)

    scores = jaxsod.score([saliency], [mask], metrics=expected)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_they_are_computed_only_on_request_and_are_finite_for_a_full_mask():
    saliency, mask = generated(0)
    assert not jaxsod.score([saliency], [mask]).metrics.keys() & {*IN_PYSODMETRICS, "mba"}
    scores = jaxsod.score([saliency], [mask | 255], metrics=["si_mae", "mba"])
    assert scores["si_mae"] == pytest.approx(scores["mae"])
    assert scores["mba"] == pytest.approx((saliency > 128).mean())
    with pytest.raises(jaxsod.UserError, match="no metric 'mae:0"):
        jaxsod.score([saliency], [mask], metrics=["mae:0.1"])
