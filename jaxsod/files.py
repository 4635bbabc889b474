"""Where jaxsod keeps its own files, and how it writes them so that none is ever half written."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder for downloads, prepared records and compiled code. It is safe to delete."""
    return Path(os.environ.get("JAXSOD_CACHE") or platformdirs.user_cache_dir("jaxsod")).absolute()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file to write, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
