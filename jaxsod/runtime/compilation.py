"""JAX's cache of compiled programs."""

import contextlib
from pathlib import Path

import jax
from jax._src.compilation_cache import decompress_executable

from jaxsod.files import cache_dir, write_text


def cache_compilations() -> None:
    """Keeps compiled programs on disk, unless the user has already chosen a folder for them."""
    folder = cache_dir() / "compiled"
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    with contextlib.suppress(OSError):  # another process got there first, or it is read-only
        _remove_damaged(folder)


def _remove_damaged(folder: Path) -> None:
    """JAX writes entries in place and never replaces one, so a killed write would last for ever."""
    record = folder / "checked"
    checked = set(record.read_text(errors="replace").splitlines()) if record.exists() else set()
    whole = set()
    for entry in folder.glob("*-cache"):
        status = entry.stat()
        stamp = f"{entry.name} {status.st_size} {status.st_mtime_ns}"
        if stamp in checked or _is_whole(entry):
            whole.add(stamp)
        else:
            entry.unlink()
    if whole != checked:
        write_text(record, "\n".join(whole))


def _is_whole(entry: Path) -> bool:
    try:
        return bool(decompress_executable(entry.read_bytes()))
    except Exception:  # of zlib or Zstandard, whichever JAX found
        return False
