"""Losses on logits, against masks in [0, 1]."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from jaxsod.errors import UserError

Maps = Float[Array, "batch height width"]
Scalar = Float[Array, ""]


def bce(logits: Maps, masks: Maps) -> Scalar:
    return optax.sigmoid_binary_cross_entropy(logits, masks).mean()


def bce_iou(logits: Maps, masks: Maps) -> Scalar:
    """BCE plus one minus the soft IoU, which weighs a small object as much as a large one."""
    maps = jax.nn.sigmoid(logits)
    overlap = (maps * masks).sum(axis=(1, 2))
    union = (maps + masks).sum(axis=(1, 2)) - overlap
    return bce(logits, masks) + (1 - (overlap + 1) / (union + 1)).mean()  # + 1 for empty masks


LOSSES = {"bce": bce, "bce_iou": bce_iou}


def total_loss(name: str, weights: Sequence[float], outputs: list[Maps], masks: Maps) -> Scalar:
    """AANet's Eq. 4 and SDCNet's Eq. 6. An ablation with fewer maps uses the first weights."""
    if len(weights) < len(outputs):
        raise UserError(f"model.loss_weights needs {len(outputs)} numbers: one for each map.")
    terms = [w * LOSSES[name](logits, masks) for w, logits in zip(weights, outputs, strict=False)]
    return jnp.stack(terms).sum()
