import os
from pathlib import Path

import pytest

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
