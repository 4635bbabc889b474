"""A full disk or a kill leaves nothing that a later run would trust."""

import contextlib
import resource
import subprocess
import sys

import chex
import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

from jaxsod import UserError
from jaxsod.data.catalogue import Catalogue
from jaxsod.files import build_once, cache_dir
from jaxsod.runs.checkpoints import Checkpoints
from jaxsod.training.inputs.records import Records


@contextlib.contextmanager
def full_disk():
    """Every write past 20 kB of a file fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_checkpoint_that_cannot_be_written_leaves_the_last(tmp_path):
    weights = np.random.default_rng(0).random((20, 50_000), np.float32)
    items = {"variables": {str(i): w for i, w in enumerate(weights)}}
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(1, items, penalty=0.5)
    with pytest.raises(UserError, match="could not be saved"), full_disk():
        checkpoints.save(2, jax.tree.map(np.negative, items), penalty=0.1)
    reopened = Checkpoints(tmp_path)
    assert reopened.latest() == reopened.best() == 1
    chex.assert_trees_all_equal(reopened.restore(1, items), items)
    assert [path.name for path in tmp_path.iterdir()] == ["1"]


def test_a_checkpoint_that_cannot_be_read_does_not_count(tmp_path, monkeypatch):
    items, checkpoints = {"variables": {"w": np.ones(3, np.float32)}}, Checkpoints(tmp_path)
    checkpoints.save(1, items, penalty=None)
    monkeypatch.setattr(ocp.StandardCheckpointHandler, "finalize", lambda *_: None)
    with pytest.raises(UserError, match="could not be saved"):
        checkpoints.save(2, items, penalty=None)
    assert [path.name for path in tmp_path.iterdir()] == ["1"]


def test_a_step_that_is_replaced_while_it_is_read_gives_way_to_the_next(tmp_path, monkeypatch):
    def items(value):
        return {"variables": {"w": np.full(3, value, np.float32)}}

    def train_on_first(step, like):
        if step == 1:
            trainer.save(2, items(2), penalty=None)
        return trainer.restore(step, like)

    trainer, reader = Checkpoints(tmp_path), Checkpoints(tmp_path)
    trainer.save(1, items(1), penalty=None)
    monkeypatch.setattr(reader, "restore", train_on_first)
    chex.assert_trees_all_equal(reader.restore_kept(False, items(0)), (2, items(2)))


@pytest.mark.parametrize("damage", ["missing", "truncated", "overwritten"])
def test_damaged_records_are_built_again(pairs, damage):
    def last():
        return Records(Catalogue().open(str(pairs)), 32)[11]

    expected = last()
    shard = max(cache_dir().glob("records/**/*.array_record*"), key=lambda p: p.stat().st_mtime_ns)
    content = shard.read_bytes()
    shard.unlink()
    if damage == "truncated":
        shard.write_bytes(content[:1000])
    elif damage == "overwritten":
        shard.write_bytes(bytes(len(content)))
        with pytest.raises(UserError, match="Run the command again"):
            last()
    chex.assert_trees_all_equal(last(), expected)


def test_records_that_cannot_be_written_are_built_again(pairs):
    with pytest.raises(UserError, match="could not be written"), full_disk():
        Records(Catalogue().open(str(pairs)), 32)
    assert Records(Catalogue().open(str(pairs)), 32)[11][1].any()


def test_a_folder_whose_builder_was_killed_is_built_again(tmp_path):
    program = (
        "import os, pathlib; from jaxsod.files import build_once;"
        "build_once(pathlib.Path('set'), lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    folder = build_once(tmp_path / "set", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
