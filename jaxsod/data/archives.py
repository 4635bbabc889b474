"""Downloading and unpacking archives, into the cache folder."""

import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from jaxsod.data.benchmarks import Archive
from jaxsod.errors import UserError
from jaxsod.files import build_once, cache_dir, digest

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
_RETRIES = 3

log = logging.getLogger(__name__)


def download(archive: Archive, folder: Path) -> Path:
    """The archive in `folder`. It appears there only once it is whole and its checksum is right."""
    import pooch  # slow to import

    log.info("Downloading %s", archive.url)
    pooch.get_logger().setLevel(logging.WARNING)
    registry, urls = {archive.name: archive.sha256}, {archive.name: archive.url}
    try:
        fetcher = pooch.Pooch(folder, "", registry, urls, retry_if_failed=_RETRIES)
        fetcher.fetch(archive.name, progressbar=True)
    except ValueError as error:
        raise UserError(f"{archive.url} arrived with the wrong checksum. {error}") from error
    except OSError as error:
        raise UserError(f"{archive.url} could not be downloaded ({error}).") from error
    path = folder / archive.name
    if not zipfile.is_zipfile(path):  # with no checksum, an error page would pass for the set
        path.unlink()
        raise UserError(f"{archive.url} did not send a zip file.")
    return path


def unpack(archives: Sequence[Path]) -> Path:
    """One folder with the contents of all `archives`. No member can land outside it."""
    stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in archives]

    def fill(folder: Path) -> None:
        for path in archives:
            log.info("Unpacking %s", path)
            _extract(path, folder)
        for inner in sorted(folder.glob("[!.]*.zip")):  # a zip file inside the zip file
            _extract(inner, folder)

    return build_once(cache_dir() / "unpacked" / digest(repr(stamps).encode()), fill)


def _extract(path: Path, folder: Path) -> None:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder)
        else:
            _extract_tar(path, folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} cannot be unpacked ({error}). Fetch it again.") from error


def _extract_tar(path: Path, folder: Path) -> None:
    """Writes only plain files. `extractall` would keep links, broken ones included."""
    with tarfile.open(path) as tar:
        for member in tar:
            target = (folder / member.name.lstrip("/")).resolve()
            if not target.is_relative_to(folder.resolve()):
                raise tarfile.TarError(f"{member.name} lies outside it")
            try:
                content = tar.extractfile(member)  # follows a link to another member
            except KeyError as error:
                raise tarfile.TarError(f"{member.name} links to a file outside it") from error
            if content:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
