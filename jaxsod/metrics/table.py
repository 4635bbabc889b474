"""The built-in metrics. docs/metrics.md defines them."""

import dataclasses
from collections.abc import Callable

import numpy as np

from jaxsod import registry
from jaxsod.metrics.boundary import boundary_iou, mean_boundary_accuracy
from jaxsod.metrics.comparison import Comparison
from jaxsod.metrics.correction import correction_effort
from jaxsod.metrics.metric import Curves, Metric
from jaxsod.metrics.size_invariant import size_invariant_mae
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


_ALWAYS = (
    Metric("mae", "$M$", DOWN, lambda pair: pair.mae),
    Metric("s_measure", r"$S_\alpha$", UP, s_measure),
    Metric("weighted_f", r"$F_\beta^w$", UP, lambda pair: pair.mask.once(weighted_f)[pair.index]),
    Metric("max_f", r"$\bar{F}_\beta^\mathrm{max}$", UP, curves=("f",), of_curves=_max),
    Metric("mean_f", r"$F_\beta^\mathrm{mean}$", UP, curves=("f",), of_curves=_mean),
    Metric(
        "max_f_of_mean_pr", r"$F_\beta^\mathrm{max}$", UP, None, ("precision", "recall"), _max_f
    ),
    Metric("adaptive_f", r"$F_\beta^\mathrm{adp}$", UP, _adaptive("f")),
    Metric("adaptive_precision", r"$P^\mathrm{adp}$", UP, _adaptive("precision")),
    Metric("adaptive_recall", r"$R^\mathrm{adp}$", UP, _adaptive("recall")),
    Metric("adaptive_iou", r"$\mathrm{IoU}^\mathrm{adp}$", UP, _adaptive("iou")),
    Metric("adaptive_mae", r"$M^\mathrm{adp}$", DOWN, _adaptive("error")),
    Metric("max_e", r"$E_\xi^\mathrm{max}$", UP, curves=("e",), of_curves=_max),
    Metric("mean_e", r"$E_\xi^\mathrm{mean}$", UP, curves=("e",), of_curves=_mean),
    Metric("adaptive_e", r"$E_\xi^\mathrm{adp}$", UP, _adaptive("e")),
    Metric("accuracy", "Acc", UP, lambda pair: 1 - pair.at_half("error")),
)
_ON_REQUEST = (
    Metric("max_iou", r"$\mathrm{IoU}^\mathrm{max}$", UP, curves=("iou",), of_curves=_max),
    Metric("mean_iou", r"$\mathrm{IoU}^\mathrm{mean}$", UP, curves=("iou",), of_curves=_mean),
    Metric("max_dice", r"$\mathrm{Dice}^\mathrm{max}$", UP, curves=("dice",), of_curves=_max),
    Metric("mean_dice", r"$\mathrm{Dice}^\mathrm{mean}$", UP, curves=("dice",), of_curves=_mean),
    Metric("ber", "BER", DOWN, lambda pair: pair.above_half("balanced_error")),
    Metric("si_mae", "SI-MAE", DOWN, size_invariant_mae),
    Metric("boundary_iou", "BIoU", UP, boundary_iou, is_adjustable=True),
    Metric("mba", "mBA", UP, mean_boundary_accuracy),
    Metric("hce", r"$\mathrm{HCE}_\gamma$", DOWN, correction_effort),
)
METRICS = tuple(metric.name for metric in _ALWAYS)

for _metric in (*_ALWAYS, *(dataclasses.replace(m, on_request=True) for m in _ON_REQUEST)):
    registry.metrics.add(_metric.name, _metric, code=_max)
