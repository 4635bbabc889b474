"""Networks, encoders, losses and metrics by name. The built-in ones register as a user's do."""

import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxsod import plugins
from jaxsod.errors import UserError

if TYPE_CHECKING:  # Public signatures quote these names, so that `inspect` can read them.
    import flax.linen as nn
    import numpy as np

    from jaxsod.config import ModelConfig
    from jaxsod.metrics.metric import Metric
    from jaxsod.models.encoders.encoder import Encoder
    from jaxsod.training.losses import Loss


_caches: list[Any] = []


class Registry[Entry]:
    def __init__(self, kind: str, built_in: str) -> None:
        """Importing the module `built_in` adds our own entries. That waits until one is needed."""
        self._kind, self._built_in = kind, built_in
        self._entries: dict[str, Entry] = {}
        self._origins: dict[str, str] = {}

    def add(self, name: str, entry: Entry, code: Any) -> None:
        """Only the file that `code` is from may register a name again, as a notebook does."""
        if not isinstance(name, str) or not name.isidentifier():
            raise UserError(f"A {self._kind}'s name must be like my_{self._kind}, not {name!r}.")
        importlib.import_module(self._built_in)
        module = getattr(getattr(code, "func", code), "__module__", "")
        origin = getattr(sys.modules.get(module), "__file__", None) or module
        if self._origins.setdefault(name, origin) != origin:
            raise UserError(
                f"The {self._kind} {name!r} is already registered, from {self._origins[name]}. "
                "Give yours another name."
            )
        if name in self._entries:
            for stale in _caches:
                stale.cache_clear()
        self._entries[name] = entry

    def __getitem__(self, name: str) -> Entry:
        if name not in self._entries and name not in self:
            plugins.load_installed()
        if name not in self._entries:
            raise UserError(
                f"There is no {self._kind} {name!r}. Choose from {', '.join(self)}, or give the "
                "file that registers it as --plugin (in Python, import it first)."
            )
        return self._entries[name]

    def is_built_in(self, name: str) -> bool:
        return Path(self._origins.get(name, "")).is_relative_to(Path(__file__).parent)

    def __iter__(self) -> Iterator[str]:
        importlib.import_module(self._built_in)
        return iter(list(self._entries))


class NetworkEntry(NamedTuple):
    config: type[ModelConfig]
    decoder: Callable[..., nn.Module]


networks: Registry[NetworkEntry] = Registry("network", "jaxsod.models")
encoders: Registry[Encoder] = Registry("encoder", "jaxsod.models.encoders")
losses: Registry[Loss] = Registry("loss", "jaxsod.training.losses")
metrics: Registry[Metric] = Registry("metric", "jaxsod.metrics.table")


def cache[Function: Callable[..., Any]](function: Function) -> Function:
    """`functools.cache`, for results that are stale once a name is registered again."""
    _caches.append(functools.cache(function))
    return _caches[-1]


def register_network(config: "type[ModelConfig]", decoder: "Callable[..., nn.Module]") -> None:
    """`config` adds fields to `ModelConfig`, and its default for `name` names the network.

    The decoder is made as `decoder(config, norm)`, and called with the encoder's maps, fine to
    coarse, and the image's height and width. It returns a list of logits, the final map first.
    """
    from jaxsod.config import ModelConfig, settings

    if not (isinstance(config, type) and issubclass(config, ModelConfig)):
        raise UserError("A network's config must be a subclass of jaxsod.config.ModelConfig.")
    if "__dataclass_fields__" not in vars(config):
        config = settings(config)
    name = config.__dataclass_fields__["name"].default
    if not isinstance(name, str):
        raise UserError(f'Give {config.__name__} a field such as `name: str = "my_network"`.')
    networks.add(name, NetworkEntry(config, decoder), code=config)


def register_encoder(name: str, encoder: "Encoder") -> None:
    """See `jaxsod.models.Encoder`."""
    encoders.add(name, encoder, code=encoder.module)


def register_loss(name: str, loss: "Loss") -> None:
    """`loss(logits, masks)` gives one number for two [batch, height, width] arrays."""
    losses.add(name, loss, code=loss)


def register_metric(
    name: str,
    metric: "Callable[[np.ndarray, np.ndarray], float]",
    *,
    higher_is_better: bool,
    label: str | None = None,
    on_request: bool = False,
) -> None:
    """`metric(map, mask)` scores one image: floats in [0, 1] against booleans.

    A set's score is the mean. With `on_request`, it is computed only where it is named.
    """
    from jaxsod.metrics.metric import Metric

    def of_image(pair: Any) -> float:
        return float(metric(pair.stretched(), pair.mask.booleans()))

    row = Metric(name, label or name, higher_is_better, of_image, on_request=on_request)
    metrics.add(name, row, code=metric)
