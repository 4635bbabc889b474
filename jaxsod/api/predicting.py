"""`jaxsod.predict`: from files to files."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxsod import extras
from jaxsod.api.narration import narrating
from jaxsod.files import check_writable
from jaxsod.inference import jobs
from jaxsod.inference.options import VIDEO_FORMATS, Options

Name = str | os.PathLike[str]

log = logging.getLogger(__name__)


def predict(
    inputs: Name | Iterable[Name],
    out: Name,
    *,
    model: Name | None = None,
    encoder_weights: str | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
    **options: Any,
) -> list[Path]:
    """As the command does with photos, videos and folders. Returns the results' paths."""
    chosen, target = Options(**options), Path(out).expanduser()
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    with narrating():
        planned = jobs.plan([Path(name).expanduser() for name in names], target, chosen)
        check_writable(target.parent if planned[0].target == target else target)
        read = [Path(chosen.background)] if isinstance(chosen.background, str | os.PathLike) else []
        left = jobs.without_losses(planned, read, overwrite, skip_existing)
        if any(jobs.is_video(job.source) or job.format in VIDEO_FORMATS for job in left):
            extras.require("video")
        if left:
            from jaxsod.api.loading import load  # only now, so that a mistake is told at once
            from jaxsod.inference.predict import predict

            predict(load(model, encoder_weights), left, chosen)
    return [job.target for job in planned]
