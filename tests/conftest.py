import contextlib
import logging
import os
import socket
import tempfile
from pathlib import Path

import pytest

from jaxsod import plugins, registry
from jaxsod.cli import main
from jaxsod.config_io import load_config
from jaxsod.data.scenes import write_scenes

# Two CPU devices, so that mesh and pmap tests mean something. This must precede JAX's import.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
# Tests run their programs only a few times, so compiling them well would be most of the work.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ.pop("JAXSOD_DATA", None)
# TFDS reads this once, on import. In the user's folder, a test's ECSSD would pass for the real one.
TFDS_FOLDER = tempfile.TemporaryDirectory()
os.environ["TFDS_DATA_DIR"] = TFDS_FOLDER.name

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_unconfigure():
    TFDS_FOLDER.cleanup()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps every test, and every command that it starts, out of the user's cache folder."""
    os.environ["JAXSOD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def optimised():
    """For tests of what XLA makes of a program, and those that run a large one."""
    import jax

    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session", autouse=True)
def tiny_encoder(tiny):
    load_config(tiny)


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """What a test registers, and the logging that a command sets up, end with the test."""
    for table in (registry.networks, registry.encoders, registry.losses, registry.metrics):
        list(table)
        for name in ("_entries", "_origins"):
            monkeypatch.setattr(table, name, dict(getattr(table, name)))
    monkeypatch.setattr(plugins, "loaded", [])
    monkeypatch.setattr(logging.getLogger("jaxsod"), "handlers", [])
    logging.getLogger("jaxsod").propagate = True
    logging.getLogger("jaxsod").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs copies of the benchmarks in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def jaxsod(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, inside `tmp_path`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        returned = main([str(argument) for argument in arguments])
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return run


@pytest.fixture
def pairs(tmp_path):
    """A user's folder of 12 pairs, at the path that tiny.py trains on."""
    write_scenes(tmp_path / "pairs", range(12))
    return tmp_path / "pairs"


@pytest.fixture(scope="session")
def tiny():
    return Path(__file__).parent / "tiny.py"


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, tiny, private_cache):
    """A finished run of tiny.py, with its training folder `pairs` and test folder `unseen`."""
    root = tmp_path_factory.mktemp("trained")
    write_scenes(root / "pairs", range(12))
    write_scenes(root / "unseen", range(100, 105))
    with contextlib.chdir(root):
        assert main(["train", f"--config={tiny}", "--config.data.test=unseen,hku_is"]) == 0
    return root / "runs" / "tiny"


@pytest.fixture(autouse=True)
def only_local_connections(request, monkeypatch):
    """Fails a test that reaches beyond this machine, unless it is marked as using the model hub."""
    if request.node.get_closest_marker("hub"):
        return
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"tried to connect to {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
