"""A known object on a known background."""

import cv2
import numpy as np
import pytest

from jaxsod.images import quantise
from jaxsod.inference.colours import cut_out

Y, X = np.mgrid[-300:300, -400:400]


def disc(softness):
    return (0.5 + (200 - np.hypot(X, Y)) / softness).clip(0, 1).astype(np.float32)


def composite(alpha, front, back):
    return np.uint8(alpha[..., None] * front + (1 - alpha[..., None]) * back + 0.5)


@pytest.mark.parametrize("softness", [2, 12, 60])
@pytest.mark.parametrize(
    ("front", "back"), [((255,) * 3, (0,) * 3), ((200, 60, 50), (30, 200, 60))]
)
def test_edge_pixels_take_the_objects_colour(softness, front, back):
    alpha = quantise(disc(softness))
    rgba = cut_out(composite(disc(softness), front, back), alpha, alpha)
    assert abs(rgba[..., :3] - np.array(front)).max() <= 6


def test_a_silver_part_beside_a_coloured_one_gets_no_new_hue():
    front = np.where((X > 150)[..., None], (235, 235, 235), (200, 30, 30))
    unsure = quantise(disc(2) * np.where(X > 150, 0.7, 1))
    rgba = cut_out(composite(disc(2), front, (120, 120, 120)), unsure, unsure).astype(int)
    assert np.ptp(rgba[290:310, 575:590, :3], axis=-1).max() < 25


@pytest.mark.parametrize("hard", [False, True])
def test_opaque_pixels_are_exact_and_hidden_ones_show_no_background(hard):
    rng, alpha = np.random.default_rng(0), quantise(disc(8))
    front, *backs = (cv2.resize(rng.uniform(0, 255, (60, 80, 3)), (800, 600)) for _ in range(3))
    shown = np.uint8(255) * (alpha > 127) if hard else alpha
    photos = [composite(disc(8), front, back) for back in backs]
    one, other = (cut_out(photo, alpha, shown) for photo in photos)
    np.testing.assert_array_equal(one[..., 3], shown)
    np.testing.assert_array_equal(one[alpha == 255, :3], photos[0][alpha == 255])
    gaps = abs(one.astype(int) - other)[..., :3]
    assert gaps[np.hypot(X, Y) > 208].max() <= 2
    assert gaps[shown == 0].mean() < 0.5
