"""Losses on logits, against masks in [0, 1]."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsod.errors import UserError

Maps = Float[Array, "batch height width"]
Scalar = Float[Array, ""]


def bce(logits: Maps, masks: Maps) -> Scalar:
    return optax.sigmoid_binary_cross_entropy(logits, masks).mean()


def bce_iou(logits: Maps, masks: Maps, weights: Maps | None = None) -> Scalar:
    """BCE plus one minus the soft IoU, which weighs a small object as much as a large one."""
    weights = jnp.ones_like(masks) if weights is None else weights

    def total(values: Maps | float) -> Float[Array, " batch"]:
        return (values * weights).sum(axis=(1, 2))

    maps = jax.nn.sigmoid(logits)
    overlap, union = total(maps * masks), total(maps + masks - maps * masks)
    entropy = total(optax.sigmoid_binary_cross_entropy(logits, masks)) / total(1.0)
    return (entropy + 1 - (overlap + 1) / (union + 1)).mean()  # + 1 for empty masks


def edge_weighted(logits: Maps, masks: Maps) -> Scalar:
    """BCE + IoU in which pixels unlike their neighbours count up to sixfold (Wei et al., 2020)."""
    down, across = (_box_filter(side, radius=15) for side in masks.shape[1:])
    return bce_iou(logits, masks, 1 + 5 * abs(down @ masks @ across.T - masks))


def _box_filter(side: int, radius: int) -> Float[np.ndarray, "side side"]:
    near = abs(np.arange(side)[:, None] - np.arange(side)) <= radius
    return (near / near.sum(axis=1, keepdims=True)).astype(np.float32)


LOSSES: dict[str, Callable[[Maps, Maps], Scalar]] = {
    "bce": bce,
    "bce_iou": bce_iou,
    "edge_weighted": edge_weighted,
}


def total_loss(name: str, weights: Sequence[float], outputs: list[Maps], masks: Maps) -> Scalar:
    """AANet's Eq. 4 and SDCNet's Eq. 6. An ablation with fewer maps uses the first weights."""
    if len(weights) < len(outputs):
        raise UserError(f"model.loss_weights needs {len(outputs)} numbers: one for each map.")
    terms = [w * LOSSES[name](logits, masks) for w, logits in zip(weights, outputs, strict=False)]
    return jnp.stack(terms).sum()
