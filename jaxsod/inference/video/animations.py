"""Animations: any that Pillow reads, and WebP to write."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from PIL import Image, ImageSequence

from jaxsod import images
from jaxsod.errors import UserError
from jaxsod.images import Photo
from jaxsod.images.decoding import naming_errors
from jaxsod.inference.video.frames import Clip, Moment, Results

_MILLISECOND = Fraction(1, 1000)
_UNTIMED = 100  # milliseconds, for which browsers show a frame that has no length


def read(path: Path) -> Clip:
    def frames() -> Iterator[tuple[Moment, Photo]]:
        with naming_errors(str(path)), Image.open(path) as image:
            start = Fraction()
            for frame in ImageSequence.Iterator(image):
                photo = images.read_photo(frame)
                length = (round(frame.info.get("duration") or 0) or _UNTIMED) * _MILLISECOND
                yield Moment(start, length), photo
                start += length

    with naming_errors(str(path)), Image.open(path) as image:
        image.load()
        if (count := getattr(image, "n_frames", 1)) == 1:
            raise UserError(f"{path} is one photo, not a video. Choose png, webp or jpg for it.")
        rate = Fraction(1000, round(image.info.get("duration") or 0) or _UNTIMED)
        return Clip(frames(), count, rate, _MILLISECOND, plays=image.info.get("loop", 1))


def write(results: Results, clip: Clip, path: Path) -> None:
    film = _Film(results, clip.count)
    options = {"duration": film.lengths, "loop": clip.plays, "quality": 90, "method": 2}
    film.save(path, "WEBP", save_all=True, **options)


class _Film(Image.Image):
    """Pillow would hold a list of frames whole. An image that seeks, it takes frame by frame."""

    def __init__(self, results: Results, count: int) -> None:
        super().__init__()
        self._results, self.n_frames = results, count
        self.lengths: list[float] = []  # in milliseconds
        self.seek(0)

    def seek(self, frame: int) -> None:
        if frame < len(self.lengths):
            return
        moment, picture = next(self._results, (None, None))
        if moment and picture:
            picture = picture.convert("RGBA")
            self.im, self._mode, self._size = picture.im, picture.mode, picture.size
        # A video may have fewer frames than packets. WebP merges the repeats into the last.
        self.lengths.append(float(moment.length / _MILLISECOND) if moment else 0)
