"""Finding the image files in a folder."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

# Pillow knows these by their headers, but cannot decode them by itself.
UNDECODED = frozenset({"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"})
_USUAL = frozenset({".jpg", ".jpeg", ".png", ".mpo", ".heic", ".heif", ".hif"})


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")


def walk(folder: Path, skip: Path | None = None) -> Iterator[tuple[str, Path]]:
    """Each file below `folder`, with its path from there. It passes by `skip`, if resolved."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        seen.add(here)
        ancestors = {path.resolve() for path in here.parents if path in seen}
        if here.resolve() in {skip, *ancestors}:  # the latter is a link back up the tree
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        yield from ((prefix + name, here / name) for name in sorted(names) if not is_clutter(name))


def below(root: Path, depth: int) -> Iterator[Path]:
    """`root` and the folders down to `depth` levels in it, as far as they can be read."""
    if root.is_dir() and os.access(root, os.R_OK | os.X_OK):
        yield root
        if depth:
            with os.scandir(root) as entries:
                names = [e.name for e in entries if e.is_dir() and not is_clutter(e.name)]
            for name in sorted(names):
                yield from below(root / name, depth - 1)


def has_image_extension(name: str) -> bool:
    extension = name[name.rfind(".") :].lower()
    return extension in _USUAL or extension in _extensions()  # the latter loads every codec


def is_image(path: Path) -> bool:
    """By its extension or, failing that, its header."""
    if has_image_extension(path.name):
        return True
    if not path.is_file():
        return False  # reading a pipe would never end
    try:
        with Image.open(path) as image:
            return image.format not in UNDECODED
    except Image.DecompressionBombError:
        return True
    except Exception:  # whatever stops Pillow from opening it
        return False


@functools.cache
def _extensions() -> frozenset[str]:
    formats = Image.registered_extensions().items()
    return frozenset(e for e, name in formats if name in Image.OPEN and name not in UNDECODED)
