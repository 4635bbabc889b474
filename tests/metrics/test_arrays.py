import numpy as np
import pytest
import scipy.stats
import torch

import jaxsod
from jaxsod.data.scenes import scene

RNG = np.random.default_rng(0)
MASKS = RNG.random((600, 6, 6)) < RNG.random((600, 1, 1))
MAPS = (MASKS + RNG.normal(0, RNG.random((600, 1, 1)), MASKS.shape)).clip(0, 1)


def test_types_do_not_matter():
    maps, masks = np.uint8(np.round(255 * MAPS[:5])), MASKS[:5]
    expected = jaxsod.score(maps, masks * np.uint8(255)).metrics
    assert jaxsod.score(maps / 255, masks).metrics == expected
    assert jaxsod.score(torch.tensor(maps / 255)[:, None], masks.astype(int)).metrics == expected
    assert jaxsod.score(maps[..., None], masks.astype(np.float32)).metrics == expected


@pytest.mark.parametrize("level", [2, 38, 128])
@pytest.mark.parametrize("kind", [np.uint8, int, float])
def test_masks_of_a_dim_level_read_as_files_do(level, kind):
    masks = [scene(seed)[1] for seed in range(4)]
    scores = jaxsod.score(masks, [(mask // 255 * level).astype(kind) for mask in masks])
    assert (scores["max_f"], scores["mae"]) == (1, 0)


def test_inverted_masks_are_refused_as_files_are():
    masks = [scene(seed)[1] for seed in range(4)]
    with pytest.raises(jaxsod.UserError, match="salient="):
        jaxsod.score(masks, [~mask for mask in masks])
    assert jaxsod.score(masks, [~mask for mask in masks], salient="black")["mae"] == 0


@pytest.mark.parametrize(
    ("maps", "masks", "message"),
    [
        (MAPS[:2] * 8 - 4, MASKS[:2], "Logits need a sigmoid"),
        (MAPS[:2] * np.nan, MASKS[:2], "must run from 0 to 1"),
        (MAPS[:2], MASKS[:3], "one map for each mask"),
        (MAPS[0], MASKS[0], r"pass \[map\]"),
    ],
)
def test_mistakes(maps, masks, message):
    with pytest.raises(jaxsod.UserError, match=message):
        jaxsod.score(maps, masks)


def test_intervals_match_scipy():
    def bootstrap(values):
        result = scipy.stats.bootstrap([values], np.mean, method="percentile", rng=0)
        return pytest.approx(result.confidence_interval, abs=0.3 * result.standard_error)

    first, second = jaxsod.score(MAPS, MASKS), jaxsod.score(MAPS**1.1, MASKS)
    assert first.interval("mae") == bootstrap(first.per_image["mae"])
    gaps = second.per_image["mae"] - first.per_image["mae"]
    assert second.difference(first, "mae") == (pytest.approx(gaps.mean()), bootstrap(gaps))
    assert first.difference(first, "max_f") == (0, (0, 0))
    for metric, value in first.metrics.items():
        assert first.interval(metric)[0] < value < first.interval(metric)[1]
