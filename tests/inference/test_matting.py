"""A known object on a known background, and a coarse map that is soft and a little off."""

import cv2
import numpy as np

from jaxsod.images import quantise
from jaxsod.inference import matting

RED, GREEN = np.array([200, 60, 50]), np.array([30, 200, 60])
Y, X = np.mgrid[-600:600, -800:800]
ALPHA = (0.5 + (400 + 6 * np.sin(60 * np.arctan2(Y, X)) - np.hypot(X, Y)) / 2).clip(0, 1)
COARSE = np.float32(cv2.resize(1 / (1 + np.exp((np.hypot(X - 6, Y) - 400) / 6)), (128, 128)))
ENLARGED = cv2.resize(COARSE, (1600, 1200))


def photo(front, back):
    grain = np.random.default_rng(0).normal(0, 3, (1200, 1600, 3))
    return np.uint8(ALPHA[..., None] * front + (1 - ALPHA[..., None]) * back + grain)


def test_edges_follow_the_photo():
    refined = matting.refine(photo(RED, GREEN), COARSE)
    assert abs(refined - ALPHA).mean() < 0.15 * abs(ENLARGED - ALPHA).mean()


def test_where_colour_says_nothing_the_network_decides():
    np.testing.assert_allclose(matting.refine(photo(RED, RED), COARSE), ENLARGED, atol=0.01)


def test_probabilities_are_not_stretched():
    unsure = np.full((128, 128), 0.3, np.float32)
    np.testing.assert_allclose(matting.refine(photo(RED, GREEN), unsure), 0.3, atol=1e-6)


def test_a_cut_out_has_no_fringe_no_halo_and_no_hidden_background():
    pixels = photo(RED, GREEN)
    for alpha in (matting.refine(pixels, COARSE), ENLARGED):
        rgba = matting.cut_out(pixels, quantise(alpha), COARSE)
        see_through = rgba[..., 3] < 230
        assert abs(rgba[see_through, :3] - RED).max() < 25
        opaque = rgba[..., 3] == 255
        np.testing.assert_array_equal(rgba[opaque, :3], pixels[opaque])
