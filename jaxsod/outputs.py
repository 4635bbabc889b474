"""Writing into a folder that may also hold the user's files."""

import logging
from collections.abc import Collection
from pathlib import Path

from jaxsod.files import digest, write_bytes
from jaxsod.images.folders import walk

log = logging.getLogger(__name__)


class OutputFolder:
    """Replaces and removes only what jaxsod wrote, and the user has not changed since."""

    def __init__(self, path: Path) -> None:
        self.path, self.private = path, path / ".jaxsod"
        self._ledger = self.private / "written"
        self._written = set(self._ledger.read_text().split()) if self._ledger.exists() else set()

    def is_ours(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and _entry(name, path.read_bytes()) in self._written

    def is_free(self, name: str) -> bool:
        return not (self.path / name).exists() or self.is_ours(name)

    def write(self, name: str, content: bytes | str) -> Path:
        """A file of the user's keeps its name, and ours goes beside it."""
        wanted = name
        while not self.is_free(name):
            name = Path(name).with_suffix(f".jaxsod{Path(name).suffix}").as_posix()
        if name != wanted:
            log.warning("%s is not as jaxsod wrote it, so ours is %s.", self.path / wanted, name)
        content = content.encode(errors="replace") if isinstance(content, str) else content
        self._record(name, content)  # first, so that an interrupted run disowns nothing
        write_bytes(self.path / name, content)
        return self.path / name

    def remove_stale(self, folder: str, keep: Collection[str]) -> None:
        for name, path in walk(self.path / folder):
            if name not in keep and self.is_ours(f"{folder}/{name}"):
                path.unlink()

    def adopt(self, names: Collection[str], last: str) -> None:
        """Claims the files of a release that kept no ledger, unless changed after its `last`."""
        if not self._ledger.exists() and (self.path / last).is_file():
            for path in (self.path / name for name in names):
                if path.is_file() and path.stat().st_mtime <= (self.path / last).stat().st_mtime:
                    self._record(path.name, path.read_bytes())

    def _record(self, name: str, content: bytes) -> None:
        if (entry := _entry(name, content)) not in self._written:
            self._written.add(entry)
            self.private.mkdir(parents=True, exist_ok=True)
            with self._ledger.open("a") as ledger:
                ledger.write(f"{entry}\n")


def _entry(name: str, content: bytes) -> str:
    return digest(ascii(name).encode() + content)
