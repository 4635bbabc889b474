"""Importing the user's own code. Nothing that is stored in a model ever leads here."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

from jaxsod.errors import UserError

loaded: list[str] = []  # for worker processes to load in their turn
_folders: set[Path] = set()


def load(name: str) -> None:
    """A Python file, or a module's name."""
    path = Path(name).expanduser().absolute()
    is_file = path.suffix == ".py" or "/" in name
    if is_file and not path.exists():
        raise UserError(f"The plug-in {name} does not exist.")
    # By name, so that a config that imports the same file shares its classes.
    module = path.stem if is_file else name
    with beside(path.parent):
        try:
            found = getattr(importlib.import_module(module), "__file__", None)
        except ModuleNotFoundError as error:
            raise UserError(f"The plug-in {name} cannot be imported: {error}.") from error
    if is_file and not (found and Path(found).resolve().is_relative_to(path.resolve())):
        raise UserError(f"The plug-in {name} has the name of another module. Rename it.")
    loaded.append(str(path) if is_file else name)


@contextlib.contextmanager
def beside(folder: Path) -> Iterator[None]:
    """Lets code import the files in `folder`, and not their namesakes from an earlier one."""
    folder = folder.resolve()
    for file in folder.glob("*.py"):
        earlier = getattr(sys.modules.get(file.stem), "__file__", None)
        if earlier and Path(earlier).parent in _folders - {folder}:
            del sys.modules[file.stem]
    _folders.add(folder)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@functools.cache
def load_installed() -> None:
    """Packages that have an entry point in the group `jaxsod.plugins`."""
    from importlib.metadata import entry_points  # slow to import

    for point in entry_points(group="jaxsod.plugins"):
        try:
            registers = point.load()
        except ImportError as error:
            raise UserError(
                f"The installed plug-in {point.name} cannot be imported: {error}"
            ) from error
        if callable(registers):
            registers()
