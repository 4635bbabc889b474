"""What a metric is."""

import dataclasses
from collections.abc import Callable, Iterable

import numpy as np
from jaxtyping import Float

from jaxsod import registry
from jaxsod.metrics.comparison import Comparison

Curves = Float[np.ndarray, "*any threshold=256"]


@dataclasses.dataclass(frozen=True)
class Metric:
    """The mean of each image's score, or else a function of the set's mean curves."""

    name: str
    label: str  # as papers print it. Between dollar signs, it is LaTeX
    higher_is_better: bool
    of_image: Callable[[Comparison], float] | None = None
    curves: tuple[str, ...] = ()  # keys of `thresholds.MEASURES`
    of_curves: Callable[..., Float[np.ndarray, "*any"]] | None = None
    on_request: bool = False  # computed only where it is named


def chosen(names: Iterable[str] = ()) -> tuple[Metric, ...]:
    """The metrics that are always computed, and those named."""
    named = [registry.metrics[name] for name in names]
    every = (registry.metrics[name] for name in registry.metrics)
    return tuple(metric for metric in every if metric in named or not metric.on_request)
