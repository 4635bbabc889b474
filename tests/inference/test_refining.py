"""Tiling and windows, with stages whose answers are known."""

import numpy as np
import pytest

from jaxsod.images import hints
from jaxsod.inference.alpha import clean_alpha
from jaxsod.inference.closer_look import look_closer
from jaxsod.inference.refining import refine


class Reader:
    """Takes the red channel for the truth."""

    size, trust = 128, 1

    def __init__(self):
        self.shapes = []

    def __call__(self, batch):
        self.shapes.append(batch.shape)
        return hints.decode(batch[..., 0].astype(np.float32))


def disc(shape, centre, radius, slope):
    y, x = np.indices(shape, np.float32)
    return (slope * (radius - np.hypot(y - centre[0], x - centre[1]))).clip(-8, 8)


def photo_of(logits):
    return np.dstack([hints.encode(logits)] * 3)


@pytest.mark.parametrize("shape", [(1100, 1700), (641, 513), (2999, 130)])
def test_only_tiles_near_edges_are_redrawn_and_each_in_its_place(shape):
    truth, reader = disc(shape, np.divide(shape, 2), 0.4 * min(shape), slope=2), Reader()
    rough = truth[4::8, 4::8].copy()
    refined = refine(photo_of(truth), rough, reader)
    assert abs(clean_alpha(refined, rough) - clean_alpha(truth, truth)).max() < 0.05
    assert len(set(reader.shapes)) == 1

    everywhere = Reader()
    refine(photo_of(0 * truth), 0 * rough, everywhere)
    assert len(reader.shapes) < (1 if shape == (641, 513) else 0.5) * len(everywhere.shapes)


def test_tiles_that_disagree_leave_no_seam():
    class Fickle(Reader):
        def __call__(self, batch):
            return np.ones(batch.shape[:3], np.float32) * np.float32([[[-2]], [[2]]])

    logits = refine(np.zeros((600, 700, 3), np.uint8), np.zeros((9, 9), np.float32), Fickle())
    assert np.ptp(logits) > 3.9
    assert max(abs(np.diff(logits, axis=axis)).max() for axis in (0, 1)) < 0.35


def test_the_closer_look_widens_when_the_object_runs_past_its_window():
    first = disc((100, 100), (50, 50), 10, slope=4)
    for radius, looks in ((100, 1), (170, 2)):
        reader = Reader()
        photo = photo_of(disc((1000, 1000), (504, 504), radius, slope=2))
        window, logits = look_closer(photo, first, reader)
        assert len(reader.shapes) == looks
        area = (logits > 0).mean() * photo[window][..., 0].size
        assert area == pytest.approx(np.pi * radius**2, rel=0.05)


def test_haze_and_islands_go_and_a_strand_that_is_attached_stays():
    logits = disc((100, 100), (50, 30), 20, slope=4)
    logits[5:10, 5:10] = 8
    rough = logits.copy()
    logits[50, 48:90] = logits[5:10, 85:95] = -1
    logits[90, 60:80] = 8
    alpha = clean_alpha(logits, rough)
    assert (alpha[50, 30], alpha[7, 7]) == (1, 1)
    assert (alpha[7, 90], alpha[90, 90], alpha[90, 70]) == (0, 0, 0)
    assert 0.2 < alpha[50, 85] < 0.3
