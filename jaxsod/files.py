"""Where jaxsod keeps its own files, and how it writes them so that none is ever half written."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from jaxsod.errors import UserError

_SEAL = ".whole"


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


def check_writable(folder: Path) -> None:
    """For use before any work whose result could not be saved. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        if not os.access(nearest, os.W_OK):
            raise PermissionError
        tempfile.TemporaryFile(dir=nearest).close()  # network disks can belie their permissions
    except OSError as error:
        raise UserError(f"{nearest} is not a folder that you can write to") from error


def build_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Returns `folder`, first having `fill` make it if it is absent or incomplete."""
    if _is_whole(folder):
        return folder
    import filelock  # slow to import

    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".{folder.name}.lock")):
        if not _is_whole(folder):
            scratch = folder.with_name(f".{folder.name}.partial")
            for damaged in (scratch, folder):
                shutil.rmtree(damaged, ignore_errors=True)
            scratch.mkdir()
            try:
                fill(scratch)
                write_text(scratch / _SEAL, _extent(scratch))
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def condemn(folder: Path) -> None:
    """Makes `build_once` build `folder` again."""
    (folder / _SEAL).unlink(missing_ok=True)


def _is_whole(folder: Path) -> bool:
    return (folder / _SEAL).is_file() and (folder / _SEAL).read_text() == _extent(folder)


def _extent(folder: Path) -> str:
    sizes = [
        Path(parent, name).stat().st_size
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.startswith(".")
    ]
    return f"{len(sizes)} files, {sum(sizes)} bytes"


def digest(content: bytes) -> str:
    """A short name for some content. Run folders store these, so it must never change."""
    return hashlib.sha256(content).hexdigest()[:16]
