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

_VIEWS_VERSION = 2  # raise it when the same pairs would give other views
_SCENERY = 600  # pairs that backgrounds and neighbours are cut from. They stay in memory


class Examples:
    """The pairs of a set, or views of them, and then any generated blanks."""

    def __init__(self, pairs: PairSet, config: DataConfig, stage: Stage = "first") -> None:
        self._config, self._stage = config, stage
        self.are_views = stage != "first" or bool(config.zoomed or config.composites)
        self._records = Records(pairs, config.size if stage == "first" else framing.SOURCE_SIDE)
        blanks = [f"blank-{seed}" for seed in range(round(config.blanks * len(pairs.names)))]
        self.names = [str(pairs.source.photos[name]) for name in pairs.names] + blanks
        digests = pairs.digests()
        if self.are_views:  # which may show any of the photos
            shares = stage, config.zoomed, config.composites
            origin = _VIEWS_VERSION, pairs.source.fingerprint, digests, shares
            key = digest(repr((*origin, pairs.source.salient)).encode())
            digests = [f"{key}-{index}" for index in range(len(digests))]
        self.digests = digests + blanks
        self._scenery: dict[int, tuple[Rgb, Grey]] = {}

    def __len__(self) -> int:
        return len(self.names)

    def pair(self, index: int, rng: np.random.Generator | None = None) -> tuple[Rgb, Grey]:
        """Without `rng`, a view is the same each time, as cached features need."""
        records, size = self._records, self._config.size
        if index >= len(records):
            photo = scenes.plain_background(index - len(records), size)
            return photo, np.zeros(photo.shape[:2], np.uint8)
        if not self.are_views:
            return records[index]
        dice = Dice(rng or np.random.default_rng(index), size)
        first = framing.zoomed if dice.chance(self._config.zoomed) else framing.whole
        return {"first": first, "closer": framing.zoomed, "refiner": framing.edge}[self._stage](
            *records[index],
            lambda: self._any_pair(int(dice.rng.integers(_SCENERY))),
            dice.chance(self._config.composites),
            dice,
        )

    def _any_pair(self, number: int) -> tuple[Rgb, Grey]:
        if number not in self._scenery:
            self._scenery[number] = self._records[number * len(self._records) // _SCENERY]
        return self._scenery[number]

    def with_hint(self, photo: Rgb, mask: Grey, rng: np.random.Generator) -> Pixels:
        """The network's input."""
        if self._stage == "first":
            return photo
        roughness = mistakes.OF_EDGES if self._stage == "refiner" else mistakes.OF_OBJECTS
        return np.dstack(
            [photo, mistakes.earlier_map(photo, mask, roughness, Dice(rng, len(mask)))]
        )
