"""A textured disc whose mask is known, with noise in the masks that the steadier is given."""

import cv2
import numpy as np
import pytest

from jaxsod.inference.video.steadying import Steadier

Y, X = np.mgrid[:120, :240]


def texture(seed, colour):
    noise = np.random.default_rng(seed).normal(0, 30, (30, 60, 3))
    return (colour + cv2.resize(noise, (240, 120))).clip(0, 255).astype(np.uint8)


def errors(speed):
    """Of the noisy masks and of the steadied ones, moved back to where the disc began."""
    steady, rng, found = Steadier(), np.random.default_rng(0), []
    for shift in speed * np.arange(10):
        truth = np.hypot(X - 40 - shift, Y - 60) < 30
        front = np.roll(texture(1, (200, 70, 60)), shift, axis=1)
        photo = np.where(truth[..., None], front, texture(2, (70, 130, 90)))
        noisy = (truth + cv2.resize(rng.normal(0, 0.2, (6, 12)), (240, 120))).clip(0, 1)
        masks = noisy, steady(photo, noisy.astype(np.float32))
        found.append([np.roll(mask - truth, -shift, axis=1) for mask in masks])
    return np.moveaxis(found, 1, 0)


@pytest.mark.parametrize("speed", [0, 3, 17])
def test_flicker_falls_and_motion_leaves_no_trail(speed):
    noisy, steadied = errors(speed)
    assert abs(np.diff(steadied, axis=0)).mean() < 0.75 * abs(np.diff(noisy, axis=0)).mean()
    assert (abs(steadied) > 0.5).sum() <= (abs(noisy) > 0.5).sum()


def test_a_cut_forgets_the_last_scene():
    steady = Steadier()
    steady(texture(1, (200, 70, 60)), np.ones((120, 240), np.float32))
    assert steady(texture(2, (70, 130, 90)), np.zeros((120, 240), np.float32)).max() < 0.02
