import contextlib
import os
import socket
from pathlib import Path

import pytest

from jaxsod.cli import main
from jaxsod.data.scenes import write_scenes

# Two CPU devices, so that mesh and pmap tests mean something. This must precede JAX's import.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ.pop("JAXSOD_DATA", None)

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps every test, and every command that it starts, out of the user's cache folder."""
    os.environ["JAXSOD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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
