"""Losses on logits, against masks in [0, 1]."""

import re
from collections.abc import Callable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsod import registry
from jaxsod.errors import UserError

Maps = Float[Array, "batch height width"]
Scalar = Float[Array, ""]
Loss = Callable[[Maps, Maps], Scalar]


def bce(logits: Maps, masks: Maps) -> Scalar:
    return optax.sigmoid_binary_cross_entropy(logits, masks).mean()


def iou(logits: Maps, masks: Maps) -> Scalar:
    """One minus the soft IoU, which weighs a small object as much as a large one."""
    overlap, total = _overlap_and_total(logits, masks)
    return (1 - (overlap + 1) / (total - overlap + 1)).mean()  # + 1 for empty masks


def dice(logits: Maps, masks: Maps) -> Scalar:
    overlap, total = _overlap_and_total(logits, masks)
    return (1 - (2 * overlap + 1) / (total + 1)).mean()


def l1(logits: Maps, masks: Maps) -> Scalar:
    return abs(jax.nn.sigmoid(logits) - masks).mean()


def gradient(logits: Maps, masks: Maps) -> Scalar:
    """The L1 of the error's gradient, which a blurred edge or a missing strand raises."""
    error = jax.nn.sigmoid(logits) - masks
    return abs(jnp.diff(error, axis=1)).mean() + abs(jnp.diff(error, axis=2)).mean()


def ssim(logits: Maps, masks: Maps) -> Scalar:
    """One minus the structural similarity in 11×11 Gaussian windows (Wang et al., 2004)."""
    down, across = map(_gaussian_windows, masks.shape[1:])
    maps = jax.nn.sigmoid(logits)
    with jax.default_matmul_precision("float32"):  # variances are small differences
        x, y, squares, products = (
            down @ plane @ across.T for plane in (maps, masks, maps**2 + masks**2, maps * masks)
        )
    brightness = (2 * x * y + 0.01**2) / (x**2 + y**2 + 0.01**2)
    structure = (2 * (products - x * y) + 0.03**2) / (squares - x**2 - y**2 + 0.03**2)
    return 1 - (brightness * structure).mean()


def bce_iou(logits: Maps, masks: Maps, weights: Maps | None = None) -> Scalar:
    """`bce` plus `iou`, with a weight for each pixel."""
    weights = jnp.ones_like(masks) if weights is None else weights

    def total(values: Maps | float) -> Float[Array, " batch"]:
        return (values * weights).sum(axis=(1, 2))

    maps = jax.nn.sigmoid(logits)
    overlap, union = total(maps * masks), total(maps + masks - maps * masks)
    entropy = total(optax.sigmoid_binary_cross_entropy(logits, masks)) / total(1.0)
    return (entropy + 1 - (overlap + 1) / (union + 1)).mean()


def edge_weighted(logits: Maps, masks: Maps) -> Scalar:
    """BCE + IoU in which pixels unlike their neighbours count up to sixfold (Wei et al., 2020)."""
    down, across = (_box_filter(side, radius=15) for side in masks.shape[1:])
    return bce_iou(logits, masks, 1 + 5 * abs(down @ masks @ across.T - masks))


def _box_filter(side: int, radius: int) -> Float[np.ndarray, "side side"]:
    near = abs(np.arange(side)[:, None] - np.arange(side)) <= radius
    return (near / near.sum(axis=1, keepdims=True)).astype(np.float32)


def _gaussian_windows(side: int) -> Float[np.ndarray, "side-10 side"]:
    offsets = np.arange(side) - np.arange(5, side - 5)[:, None]
    weights = np.exp(-(offsets**2) / (2 * 1.5**2)) * (abs(offsets) <= 5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _overlap_and_total(logits: Maps, masks: Maps) -> tuple[Float[Array, " batch"], ...]:
    maps = jax.nn.sigmoid(logits)
    return (maps * masks).sum(axis=(1, 2)), (maps + masks).sum(axis=(1, 2))


for _loss in (bce, iou, dice, l1, gradient, ssim, bce_iou, edge_weighted):
    registry.register_loss(_loss.__name__, _loss)


def mixture(formula: str) -> Loss:
    """The loss that a config names, such as "bce" or "bce + 0.5*ssim"."""
    terms = [(weight, registry.losses[name]) for weight, name in _terms(formula)]
    return lambda logits, masks: jnp.stack([w * loss(logits, masks) for w, loss in terms]).sum()


def is_built_in(formula: str) -> bool:
    return all(registry.losses.is_built_in(name) for _, name in _terms(formula))


def _terms(formula: str) -> Iterator[tuple[float, str]]:
    for term in formula.split("+"):
        if not (match := re.fullmatch(r"\s*(?:(\d*\.?\d+(?:e-\d+)?)\s*\*\s*)?(\w+)\s*", term)):
            raise UserError(f"The loss must be a sum such as 'bce + 0.5*ssim', not {formula!r}.")
        yield float(match[1] or 1), match[2]


def total_loss(formula: str, weights: Sequence[float], outputs: list[Maps], masks: Maps) -> Scalar:
    """AANet's Eq. 4 and SDCNet's Eq. 6. An ablation with fewer maps uses the first weights."""
    if len(weights) < len(outputs):
        raise UserError(f"model.loss_weights needs {len(outputs)} numbers: one for each map.")
    loss = mixture(formula)
    terms = [w * loss(logits, masks) for w, logits in zip(weights, outputs, strict=False)]
    return jnp.stack(terms).sum()
