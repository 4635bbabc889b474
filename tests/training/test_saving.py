"""Checkpoints that are written in the background, as they are beside a GPU."""

import threading

import jax.numpy as jnp
import pytest

from jaxsod.errors import DivergedError, UserError
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.runtime import device
from jaxsod.training.saving import Saver


@pytest.fixture
def slow_disk(tmp_path, monkeypatch):
    """A saver, its checkpoints, and an event that every write waits for."""
    monkeypatch.setattr(device, "steps_ahead", lambda: 8)
    checkpoints, free = Checkpoints(tmp_path), threading.Event()
    save = checkpoints.save
    monkeypatch.setattr(checkpoints, "save", lambda *what: free.wait(30) and save(*what))
    return Saver(checkpoints), checkpoints, free


def items(value):
    return {"variables": {"weight": jnp.full(3, value, jnp.float32)}}


def test_the_steps_go_on_and_may_overwrite_what_is_being_saved(slow_disk):
    saver, checkpoints, free = slow_disk
    saver.save(1, state := items(1), None, is_last=False)
    state["variables"]["weight"].delete()
    assert checkpoints.latest() is None
    free.set()
    saver.close()
    assert checkpoints.restore(1, items(0))["variables"]["weight"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("validate", "is_last", "kept"),
    [(None, False, 1), (lambda: 0.6, False, 1), (lambda: 0.4, False, 2), (None, True, 2)],
)
def test_only_the_best_or_the_last_waits_for_a_busy_writer(slow_disk, validate, is_last, kept):
    saver, checkpoints, free = slow_disk
    saver.save(1, items(1), lambda: 0.5, is_last=False)
    threading.Timer(0.5, free.set).start()
    saver.save(2, items(2), validate, is_last)
    saver.close()
    assert checkpoints.latest() == kept


def test_a_failed_write_is_raised_and_weights_that_are_not_finite_are_refused(slow_disk, tmp_path):
    saver, checkpoints, free = slow_disk
    with pytest.raises(DivergedError, match="not finite after step 1"):
        saver.save(1, items(jnp.inf), None, is_last=False)
    saver.save(2, items(2), None, is_last=True)
    tmp_path.rmdir()
    tmp_path.write_text("in the folder's place")
    free.set()
    with pytest.raises(UserError, match="Step 2 could not be saved"):
        saver.close()
    assert checkpoints.latest() is None
