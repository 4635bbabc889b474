"""The speed benchmark's own checks. Nothing here is timed."""

import numpy as np
import pytest

from benchmarks.speed import networks
from benchmarks.speed.cases import Case
from benchmarks.speed.rows import Timing, as_markdown


@pytest.fixture
def first_row(monkeypatch, tmp_path):
    def row(compiled_losses):
        sides = {
            ("side_jaxsod",): (Timing(1), np.array([1.0, 0.9])),
            ("side_pytorch", "eager"): (Timing(3), np.array([1.0, 0.9])),
            ("side_pytorch", "compiled"): (Timing(2.5), np.array(compiled_losses)),
        }
        monkeypatch.setattr(networks, "write_weights", lambda _: None)
        monkeypatch.setattr(Case, "time", lambda _, *side: sides[side])
        return next(networks.against_peers(["aanet"], tmp_path))

    return row


def test_the_ratio_is_over_the_fastest_peer(first_row):
    assert "| 2.50× |" in as_markdown([first_row([1.0, 0.9])])


@pytest.mark.parametrize("losses", [[1.0, 1.0], [1.0, np.nan]])
def test_a_peer_that_computes_something_else_stops_the_benchmark(first_row, losses):
    with pytest.raises(RuntimeError, match="compiled computes something else"):
        first_row(losses)
