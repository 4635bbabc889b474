"""The routes."""

import asyncio
import dataclasses
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict

from jaxsod import __version__, images
from jaxsod.data.scenes import scene
from jaxsod.errors import UserError
from jaxsod.inference import rendering
from jaxsod.inference.detector import Detector
from jaxsod.inference.options import STILL_FORMATS, Options, as_colour
from jaxsod.parallel import core_count
from jaxsod.server import uploads
from jaxsod.server.limits import Limits

_PAGE = Path(__file__).with_name("page.html")
_NOTHING_OUTSIDE = (
    "default-src 'none'; img-src blob: data:; connect-src 'self'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


class Parameters(BaseModel):
    """`Options`, as text."""

    model_config = ConfigDict(extra="forbid")

    output: str | None = None
    background: str | None = None
    threshold: float | None = None
    crop: str | None = None
    format: str = "png"
    refine: bool | None = None

    def options(self, has_background_file: bool) -> Options:
        colour = as_colour(self.background or "")
        if self.background is not None and (has_background_file or not colour):
            # It is never passed on as text, which could name one of the server's own files.
            raise UserError("The background is a colour, or an image in the field `background`.")
        crop: Any = {"": True, "true": True, "false": None}.get(str(self.crop).lower(), self.crop)
        stand_in = (0, 0, 0) if has_background_file else colour
        options = Options(
            **self.model_dump(exclude={"background", "crop"}), background=stand_in, crop=crop
        )
        if options.format not in STILL_FORMATS:
            raise UserError(f"The format must be one of {', '.join(STILL_FORMATS)}.")
        return options


def make_app(detector: Detector, limits: Limits) -> FastAPI:
    # FastAPI's own pages of docs load scripts from elsewhere.
    app = FastAPI(title="jaxsod", version=__version__, docs_url=None, redoc_url=None)
    workers, admitted = ThreadPoolExecutor(min(core_count() + 1, 4)), 0

    def work(files: dict[str, bytes], options: Options) -> Response:
        if "background" in files:
            background = uploads.read_photo(files["background"], "The background", limits)
            options = dataclasses.replace(options, background=background.visible())
        photo = uploads.read_photo(files["file"], "The photo", limits)
        mask = detector.mask(photo, detector.logits(photo), options.refine)
        format = options.format or "png"
        headers = {
            "X-Object-Found": str(rendering.has_object(mask)).lower(),
            "X-Frames": str(photo.frames),
            "Cache-Control": "no-store",
        }
        content = images.encode_image(rendering.render(photo, mask, options), format)
        return Response(content, 200, headers, f"image/{format.replace('jpg', 'jpeg')}")

    work(
        {"file": images.encode(scene(0)[0])}, Options()
    )  # so that no request waits for the compiler

    @app.post("/predict")
    async def predict(request: Request, parameters: Annotated[Parameters, Query()]) -> Response:
        nonlocal admitted
        uploads.check_length(int(request.headers.get("content-length", 0)), limits)
        if admitted >= limits.queue:
            raise HTTPException(503, "The server is busy. Try again soon.", {"Retry-After": "1"})
        admitted += 1
        try:
            files = await uploads.receive(request, limits)
            options = parameters.options("background" in files)
            return await asyncio.wrap_future(workers.submit(work, files, options))
        finally:
            admitted -= 1

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "version": __version__, "requests": admitted}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        text = _PAGE.read_text("utf-8").replace("{{ megabytes }}", str(limits.megabytes))
        return HTMLResponse(text, headers={"Content-Security-Policy": _NOTHING_OUTSIDE})

    @app.exception_handler(UserError)
    async def refuse(_: Request, error: UserError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    async def refuse_parameter(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors())
        return JSONResponse({"detail": " ".join(problems)}, 400)

    return app
