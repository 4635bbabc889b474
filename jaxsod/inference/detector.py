"""A trained model, ready to take photos."""

import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float32

from jaxsod import images
from jaxsod.errors import UserError
from jaxsod.images import ImageSource, Photo, Rgb
from jaxsod.inference import refining, rendering, windows
from jaxsod.inference.alpha import clean_alpha, sigmoid
from jaxsod.inference.closer_look import look_closer
from jaxsod.inference.options import VIDEO_FORMATS, Options
from jaxsod.inference.stage import Stage
from jaxsod.parallel import thread_map
from jaxsod.runs.loading import refiner_of
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device

Coarse = Float32[np.ndarray, "size size"]  # the first stage's logits, at its own size
Mask = Float32[np.ndarray, "height width"]
Sources = ImageSource | Iterable[ImageSource]

log = logging.getLogger(__name__)


class Detector:
    """Call it with a path, a PIL image or an RGB array to get the mask of its salient object.

    A list of photos gives a list, and an iterator gives an iterator. See `Options` for the rest.
    """

    def __init__(self, model: TrainedModel, refine: bool | None = None) -> None:
        self.model, self.refine = model, bool(model.later) if refine is None else refine
        self._first = Stage(model)

    def __call__(
        self,
        image: Sources,
        *,
        threshold: float | None = None,
        crop: bool | int | str | None = None,
        refine: bool | None = None,
    ) -> Any:
        """float32 [height, width]: how far each pixel of the upright photo is salient."""
        options = Options(threshold=threshold, crop=crop, refine=refine)

        def shaped(_: Photo, mask: Mask) -> Mask:
            mask, window = rendering.shaped(mask, options)
            return mask[window]

        return self._for_each(image, options, shaped)

    def cutout(self, image: Sources, **options: Any) -> Any:
        """uint8 [height, width, 4], or with a `background`, [height, width, 3]."""
        chosen = Options(output="cutout", **options)
        return self._for_each(
            image, chosen, lambda photo, mask: np.array(rendering.render(photo, mask, chosen))
        )

    def predict(self, image: Sources, **options: Any) -> Any:
        """What `jaxsod predict` writes: a PIL image, or with a `format`, the file's bytes."""
        chosen = Options(**options)
        if chosen.format in VIDEO_FORMATS:
            raise UserError("Videos go from file to file: call jaxsod.predict(video, out).")

        def finished(photo: Photo, mask: Mask) -> Any:
            picture = rendering.render(photo, mask, chosen)
            return images.encode_image(picture, chosen.format) if chosen.format else picture

        return self._for_each(image, chosen, finished)

    def logits(self, photo: Photo) -> Coarse:
        return self._first(self.network_input(photo)[None])[0]

    def network_input(self, photo: Photo) -> Rgb:
        return images.resize(photo.visible(), self.model.size, self.model.size)

    def stream[Item](self, inputs: Iterable[tuple[Item, Rgb]]) -> Iterator[tuple[Item, Coarse]]:
        """Replaces each network input by its logits, in order."""

        def run(batch: Iterable[tuple[Item, Rgb]], size: int) -> Iterable[tuple[Item, Coarse]]:
            items, pixels = zip(*batch, strict=True)
            padding = pixels[:1] * (size - len(pixels))  # one shape, so one compilation
            return zip(items, self._first(np.stack([*pixels, *padding])), strict=False)

        batches = itertools.batched(inputs, device.inference_batch_size(), strict=False)
        for first in itertools.islice(batches, 1):
            with ThreadPoolExecutor(1) as beside:  # loading a program takes longer than running it
                loading = beside.submit(lambda: self.refine and self._later)
                results = run(first, len(first))
            loading.result()
            yield from results
            rest = thread_map(functools.partial(run, size=len(first)), batches, most_threads=2)
            yield from itertools.chain.from_iterable(rest)  # now that it is compiled

    def mask(self, photo: Photo, logits: Coarse, refine: bool | None = None) -> Mask:
        if self.refine if refine is None else refine:
            mask = self._refined(photo.visible(), logits)
        else:
            mask = cv2.resize(sigmoid(logits), photo.pixels.shape[1::-1])
        return mask if photo.alpha is None else mask * (photo.alpha / np.float32(255))

    @functools.cached_property
    def _later(self) -> tuple[Stage | None, Stage]:
        closer, refiner = self.model.later.get("closer"), refiner_of(self.model)
        lender = self._first if closer and closer.shares_trunk(self.model) else None
        tiles = device.tile_batch_size()
        return Stage(closer, lender).loaded(1) if closer else None, Stage(refiner).loaded(tiles)

    def _refined(self, photo: Rgb, logits: Coarse) -> Mask:
        closer, refiner = self._later
        window, logits = look_closer(photo, logits, closer)
        alpha = clean_alpha(refining.refine(photo[window], logits, refiner), logits)
        mask, size = np.zeros(photo.shape[:2], np.float32), windows.shape_of(window)[::-1]
        mask[window] = cv2.resize(alpha, size, interpolation=cv2.INTER_AREA).clip(max=1)
        return mask

    def _for_each(self, given: Any, options: Options, finish: Callable[[Photo, Mask], Any]) -> Any:
        def read(source: ImageSource) -> tuple[tuple[str, Photo], Rgb]:
            name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the image"
            warn_of_frames(photo := images.read_photo(source), name)
            return (name, photo), self.network_input(photo)

        def finished(result: tuple[tuple[str, Photo], Coarse]) -> Any:
            (name, photo), logits = result
            if not rendering.has_object(mask := self.mask(photo, logits, options.refine)):
                log.warning("No salient object was found in %s.", name)
            return finish(photo, mask)

        is_lazy = isinstance(given, Iterator) and not hasattr(given, "read")  # as an open file is
        if not is_lazy and not isinstance(given, list | tuple):
            return finished(*self.stream([read(given)]))
        # Read as they are drawn: a camera's loop may hand over one buffer again and again.
        results = thread_map(finished, self.stream(map(read, map(_copied, given))), 4)
        return results if is_lazy else list(results)


def _copied(source: Any) -> Any:
    return source.copy() if isinstance(source, np.ndarray) else source


def warn_of_frames(photo: Photo, name: str, advice: str = "") -> None:
    if photo.frames > 1:
        log.warning("%s has %d frames, and only one is used.%s", name, photo.frames, advice)
