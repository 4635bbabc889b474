"""A frozen trunk's features on disk, so that an epoch costs only the layers that learn."""

import itertools
import logging
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from jaxsod import ops
from jaxsod.config import Config
from jaxsod.errors import UserError
from jaxsod.files import cache_dir, digest, write_bytes
from jaxsod.models import Variables
from jaxsod.models.variables import frozen_features
from jaxsod.parallel import progress, thread_map
from jaxsod.training.inputs.examples import Examples

_VERSION = 2  # raise it when the same photo and weights would give other features

log = logging.getLogger(__name__)


def uses_cache(config: Config) -> bool:
    """Whether the config caches features. Refuses an augmentation that the cache cannot follow."""
    if not (config.model.has_frozen_trunk and config.data.cache_features):
        return False
    changes: list[str] = [name for name in config.data.augment if name != "flip"]
    changes += ["a refiner's views"] if config.model.stage == "refiner" else []
    if changes := changes + [field for field in ("crop", "scales") if getattr(config.data, field)]:
        raise UserError(
            f"The feature cache holds only plain and flipped views, so it cannot follow "
            f"{', '.join(changes)}. Drop that, or run the encoder at every step with "
            "--config.data.cache_features=false."
        )
    return True


class FeatureCache:
    """One file for each view of each photo, named by their content, so that runs share them."""

    def __init__(self, config: Config, frozen: Variables, examples: Examples) -> None:
        size = config.data.size
        weights = [digest(np.asarray(leaf).tobytes()) for leaf in jax.tree.leaves(frozen)]
        key = digest(repr((_VERSION, config.model.encoder, weights, size)).encode())
        self._folder, self._examples = cache_dir() / "features" / key, examples

        variables = jax.device_put(frozen)
        compute = ops.jit(
            lambda variables, x: frozen_features(config.model.encoder, variables, x[None])
        )
        example = compute.eval_shape(variables, np.zeros((size, size, 3), np.uint8))
        self._shape = example.shape[1:]

        def write(view: tuple[int, bool]) -> None:
            photo, _ = examples.pair(view[0])
            features = compute(variables, photo[:, ::-1] if view[1] else photo)
            write_bytes(self._path(*view), np.asarray(features, jnp.bfloat16).tobytes())

        def is_whole(path: Path) -> bool:
            return path.is_file() and path.stat().st_size == 2 * example.size

        flips = (False, True) if "flip" in config.data.augment else (False,)
        views = [(i, flip) for flip, i in itertools.product(flips, range(len(examples)))]
        if missing := [view for view in views if not is_whole(self._path(*view))]:
            self._announce(len(missing), 2 * example.size)
            written = thread_map(write, missing, most_threads=4)
            for _ in progress(written, "Caching features", len(missing)):
                pass

    def __call__(self, index: int, flip: bool) -> np.ndarray:
        return np.frombuffer(self._path(index, flip).read_bytes(), jnp.bfloat16).reshape(
            self._shape
        )

    def _path(self, index: int, flip: bool) -> Path:
        return self._folder / f"{self._examples.digests[index]}-{'flipped' if flip else 'plain'}"

    def _announce(self, views: int, bytes_each: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        needed, free = views * bytes_each, shutil.disk_usage(self._folder).free
        space, left = tqdm.format_sizeof(needed, "B"), tqdm.format_sizeof(free, "B")
        if needed > free:
            raise UserError(
                f"Caching features needs {space}, but {self._folder} has {left}. "
                "Set JAXSOD_CACHE to a larger disk, or pass --config.data.cache_features=false."
            )
        log.info("Caching features of %s views: %s in %s", f"{views:,}", space, self._folder)
