"""Where jaxsod keeps its own files, and how it writes them so that none is ever half written."""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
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


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))  # file names need not be valid Unicode


def build_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Returns `folder`, first having `fill` make it if need be. It appears whole or not at all."""
    if folder.is_dir():
        return folder
    import filelock  # slow to import

    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".{folder.name}.lock")):
        if not folder.is_dir():
            scratch = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(scratch, ignore_errors=True)  # left by a process that was killed
            scratch.mkdir()
            try:
                fill(scratch)
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def digest(content: bytes) -> str:
    """A short name for some content. Run folders store these, so it must never change."""
    return hashlib.sha256(content).hexdigest()[:16]
