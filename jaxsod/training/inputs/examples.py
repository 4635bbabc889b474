"""What a run trains on, which depends on the stage that it trains."""

import numpy as np

from jaxsod.config import DataConfig, Stage
from jaxsod.data import scenes
from jaxsod.data.sets import PairSet
from jaxsod.files import digest
from jaxsod.images import Grey, Rgb
from jaxsod.images.pixels import Pixels
from jaxsod.training.inputs.records import Records
from jaxsod.training.views import framing, mistakes
from jaxsod.training.views.dice import Dice

_VIEWS_VERSION = 1  # raise it when the same pairs would give other zoomed views
_SCENERY = 600  # photos that backgrounds are cut from. They stay in memory


class Examples:
    """The pairs of a set, or a later stage's views of them, and then any generated blanks."""

    def __init__(self, pairs: PairSet, config: DataConfig, stage: Stage = "first") -> None:
        self._config, self._stage = config, stage
        self._records = Records(pairs, config.size if stage == "first" else framing.SOURCE_SIDE)
        blanks = [f"blank-{seed}" for seed in range(round(config.blanks * len(pairs.names)))]
        self.names = [str(pairs.source.photos[name]) for name in pairs.names] + blanks
        digests = pairs.digests()
        if stage != "first":  # a view may show any of the photos
            origin = _VIEWS_VERSION, pairs.source.fingerprint, digests, config.composites
            key = digest(repr((*origin, pairs.source.salient)).encode())
            digests = [f"{key}-{index}" for index in range(len(digests))]
        self.digests = digests + blanks
        self._scenery: dict[int, Rgb] = {}

    def __len__(self) -> int:
        return len(self.names)

    def pair(self, index: int, rng: np.random.Generator | None = None) -> tuple[Rgb, Grey]:
        """Without `rng`, a later stage's view is the same each time, as cached features need."""
        records, size = self._records, self._config.size
        if index >= len(records):
            photo = scenes.plain_background(index - len(records), size)
            return photo, np.zeros(photo.shape[:2], np.uint8)
        if self._stage == "first":
            return records[index]
        dice = Dice(rng or np.random.default_rng(index), size)
        return (framing.edge if self._stage == "refiner" else framing.zoomed)(
            *records[index],
            lambda: self._any_photo(int(dice.rng.integers(_SCENERY))),
            dice.chance(self._config.composites),
            dice,
        )

    def _any_photo(self, number: int) -> Rgb:
        if number not in self._scenery:
            self._scenery[number] = self._records[number * len(self._records) // _SCENERY][0]
        return self._scenery[number]

    def with_hint(self, photo: Rgb, mask: Grey, rng: np.random.Generator) -> Pixels:
        """The network's input."""
        if self._stage == "first":
            return photo
        roughness = mistakes.OF_EDGES if self._stage == "refiner" else mistakes.OF_OBJECTS
        return np.dstack(
            [photo, mistakes.earlier_map(photo, mask, roughness, Dice(rng, len(mask)))]
        )
