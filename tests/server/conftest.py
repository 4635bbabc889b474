import re
import subprocess
import sys
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[1] / "fixtures/format-2/export-sdcnet"


@pytest.fixture(scope="session")
def server(private_cache):
    """The address of `jaxsod serve`, with small limits."""
    command = [sys.executable, "-m", "jaxsod", "serve", "--model", MODEL, "--port=0", "--queue=3"]
    command += ["--max-megabytes=2", "--max-megapixels=4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(m[0] for line in process.stdout if (m := re.search(r"http://\S+", line)))
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def detector():
    import jaxsod

    return jaxsod.load(MODEL)
