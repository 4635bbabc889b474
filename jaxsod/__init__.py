"""Salient object detection in JAX.

    mask = jaxsod.load()("photo.jpg")
    scores = jaxsod.score([mask], [truth])
    results = jaxsod.evaluate(jaxsod.train("demo"))

Each name is imported when it is first used, so scoring never loads JAX.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from jaxsod.errors import UserError

if TYPE_CHECKING:
    from jaxsod.api.evaluating import evaluate
    from jaxsod.api.loading import load
    from jaxsod.api.predicting import predict
    from jaxsod.api.training import train
    from jaxsod.evaluation.arrays import score
    from jaxsod.evaluation.scorer import Scorer
    from jaxsod.registry import register_encoder, register_loss, register_metric, register_network

__version__ = "0.1.0"
__all__ = [
    "Scorer",
    "UserError",
    "evaluate",
    "load",
    "predict",
    "register_encoder",
    "register_loss",
    "register_metric",
    "register_network",
    "score",
    "train",
]

_HOMES = {
    "evaluate": "api.evaluating",
    "load": "api.loading",
    "predict": "api.predicting",
    "train": "api.training",
    "score": "evaluation.arrays",
    "Scorer": "evaluation.scorer",
} | {name: "registry" for name in __all__ if name.startswith("register_")}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxsod.{_HOMES[name]}"), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"jaxsod.{name}"):
        return importlib.import_module(f"jaxsod.{name}")
    raise AttributeError(f"module 'jaxsod' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
