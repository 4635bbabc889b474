"""A full disk or a kill leaves nothing that a later run would trust."""

import contextlib
import resource
import subprocess
import sys

import chex
import jax
import numpy as np
import pytest

from jaxsod import UserError
from jaxsod.data.records import Records
from jaxsod.data.sets import open_set
from jaxsod.files import build_once
from jaxsod.runs.checkpoints import Checkpoints


@contextlib.contextmanager
def full_disk():
    """Every write past 20 kB of a file fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_checkpoint_that_cannot_be_written_leaves_the_last(tmp_path):
    items = {"variables": {"w": np.random.default_rng(0).random(50_000, np.float32)}}
    checkpoints = Checkpoints(tmp_path, writable=True)
    checkpoints.save(1, items, validation_loss=0.5)
    with pytest.raises(UserError, match="could not be saved"), full_disk():
        checkpoints.save(2, jax.tree.map(np.negative, items), validation_loss=0.1)
    reopened = Checkpoints(tmp_path, writable=True)
    assert reopened.latest() == reopened.best() == 1
    chex.assert_trees_all_equal(reopened.restore(1, items), items)
    assert [path.name for path in tmp_path.iterdir()] == ["1"]


def test_records_that_cannot_be_written_are_built_again(pairs):
    with pytest.raises(UserError, match="could not be written"), full_disk():
        Records(open_set(str(pairs)), 32)
    assert Records(open_set(str(pairs)), 32)[11][1].any()


def test_a_folder_whose_builder_was_killed_is_built_again(tmp_path):
    program = (
        "import os, pathlib; from jaxsod.files import build_once;"
        "build_once(pathlib.Path('set'), lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    folder = build_once(tmp_path / "set", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
