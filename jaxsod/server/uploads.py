"""Receiving photos, within the limits and in memory alone."""

import asyncio
import io
import sys
from collections.abc import AsyncGenerator

from fastapi import HTTPException, Request
from PIL import Image
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from jaxsod import images
from jaxsod.images.decoding import naming_errors
from jaxsod.images.folders import UNDECODED
from jaxsod.server.limits import Limits

FIELDS = ("file", "background")
_HOW = "Send the photo as the multipart field `file`, and options as query parameters."


class _InMemory(MultiPartParser):
    spool_max_size = sys.maxsize


def check_length(length: int, limits: Limits) -> None:
    if length > limits.megabytes * 10**6:
        raise HTTPException(413, f"The upload is over this server's {limits.megabytes} MB.")


async def receive(request: Request, limits: Limits) -> dict[str, bytes]:
    """Each file, by its field."""

    async def counted() -> AsyncGenerator[bytes]:
        length = 0
        async for chunk in request.stream():  # a chunked upload states no length
            check_length(length := length + len(chunk), limits)
            yield chunk

    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(400, _HOW)
    try:
        async with asyncio.timeout(limits.seconds):
            form = await _InMemory(request.headers, counted(), max_files=2, max_fields=0).parse()
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload did not finish in time.") from error
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, _HOW) from error
    files = {name: await f.read() for name, f in form.items() if isinstance(f, UploadFile)}
    await form.close()
    if "file" not in files or len(files.keys() & FIELDS) < len(form.multi_items()):
        raise HTTPException(400, _HOW)
    return files


def read_photo(content: bytes, name: str, limits: Limits) -> images.Photo:
    """Its header is checked first, since a small file can hold a huge picture."""
    with naming_errors(name), Image.open(io.BytesIO(content)) as header:
        format, pixels = header.format, header.width * header.height
    if format in UNDECODED:  # for which Pillow would start another program
        raise HTTPException(400, f"{name} is in the format {format}, which is not read.")
    if pixels > limits.megapixels * 10**6:
        raise HTTPException(413, f"{name} is over this server's {limits.megapixels} megapixels.")
    return images.read_photo(content, name)
