"""What a metric is."""

import dataclasses
import re
from collections.abc import Callable, Iterable

import numpy as np
from jaxtyping import Float

from jaxsod import registry
from jaxsod.errors import UserError

Curves = Float[np.ndarray, "*any threshold=256"]


@dataclasses.dataclass(frozen=True)
class Metric:
    """The mean of each image's score, or else a function of the set's mean curves."""

    name: str
    label: str  # as papers print it. Between dollar signs, it is LaTeX
    higher_is_better: bool
    of_image: Callable[..., float] | None = None  # of a `Comparison`
    curves: tuple[str, ...] = ()  # keys of `thresholds.MEASURES`
    of_curves: Callable[..., Float[np.ndarray, "*any"]] | None = None
    on_request: bool = False  # computed only where it is named
    is_adjustable: bool = False  # `of_image` also takes a share, named as in "boundary_iou:0.005"


def named(name: str) -> Metric:
    base, colon, share = name.partition(":")
    metric = registry.metrics[base]
    if not colon:
        return metric
    if not (
        metric.is_adjustable and (of_image := metric.of_image) and re.fullmatch(r"0?\.\d+", share)
    ):
        raise UserError(f"There is no metric {name!r}. A width is given as in boundary_iou:0.005.")
    label = f"{metric.label} {100 * float(share):g}%"
    return dataclasses.replace(
        metric, name=name, label=label, of_image=lambda p: of_image(p, float(share))
    )


def chosen(names: Iterable[str] = ()) -> tuple[Metric, ...]:
    """The metrics that are always computed, and then those named."""
    wanted = [named(name) for name in sorted(names)]  # first, since that may load a plug-in
    always = [metric for name in registry.metrics if not (metric := named(name)).on_request]
    return tuple({metric.name: metric for metric in always + wanted}.values())
