"""The built-in metrics. docs/metrics.md defines them."""

from collections.abc import Callable

import numpy as np

from jaxsod import registry
from jaxsod.metrics.comparison import Comparison
from jaxsod.metrics.metric import Curves, Metric
from jaxsod.metrics.structure import s_measure
from jaxsod.metrics.thresholds import f_measure
from jaxsod.metrics.weighted_f import weighted_f

UP, DOWN = True, False


def _max(curve: Curves) -> np.ndarray:
    return curve.max(axis=-1)


def _mean(curve: Curves) -> np.ndarray:
    return curve.mean(axis=-1)


def _max_f(precision: Curves, recall: Curves) -> np.ndarray:
    return _max(f_measure(precision, recall))


def _adaptive(measure: str) -> Callable[[Comparison], float]:
    return lambda pair: pair.adaptive(measure)


_BUILT_IN = (
    Metric("mae", "$M$", DOWN, lambda pair: pair.mae),
    Metric("s_measure", r"$S_\alpha$", UP, s_measure),
    Metric("weighted_f", r"$F_\beta^w$", UP, lambda pair: pair.mask.once(weighted_f)[pair.index]),
    Metric("max_f", r"$\bar{F}_\beta^{max}$", UP, curves=("f",), of_curves=_max),
    Metric("mean_f", r"$F_\beta^{mean}$", UP, curves=("f",), of_curves=_mean),
    Metric("max_f_of_mean_pr", r"$F_\beta^{max}$", UP, None, ("precision", "recall"), _max_f),
    Metric("adaptive_f", r"$F_\beta^{adp}$", UP, _adaptive("f")),
    Metric("adaptive_precision", "$P^{adp}$", UP, _adaptive("precision")),
    Metric("adaptive_recall", "$R^{adp}$", UP, _adaptive("recall")),
    Metric("adaptive_iou", r"$\mathrm{IoU}^{adp}$", UP, _adaptive("iou")),
    Metric("adaptive_mae", "$M^{adp}$", DOWN, _adaptive("error")),
    Metric("max_e", r"$E_\xi^{max}$", UP, curves=("e",), of_curves=_max),
    Metric("mean_e", r"$E_\xi^{mean}$", UP, curves=("e",), of_curves=_mean),
    Metric("adaptive_e", r"$E_\xi^{adp}$", UP, _adaptive("e")),
    Metric("accuracy", "Acc", UP, lambda pair: 1 - pair.at_half("error")),
)
METRICS = tuple(metric.name for metric in _BUILT_IN if not metric.on_request)

for _metric in _BUILT_IN:
    registry.metrics.add(_metric.name, _metric, code=_max)
