"""Writing a model as an ONNX file, once that is seen to give what JAX gives."""

import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
from jaxtyping import Array, Float

from jaxsod import images, ops
from jaxsod.data.scenes import scene
from jaxsod.errors import UserError
from jaxsod.files import write_bytes
from jaxsod.images import hints
from jaxsod.inference import alpha, refining
from jaxsod.inference.onnx.translation import translate
from jaxsod.models import Network
from jaxsod.models.variables import thawed
from jaxsod.runs.loading import refiner_of
from jaxsod.runs.model import TrainedModel
from jaxsod.runtime import device

TOLERANCE = 1e-4
_LARGEST = 2048  # beyond which a whole image's features take many gigabytes

Maps = Float[Array, "batch height width *channels"]

log = logging.getLogger(__name__)


def write_onnx(model: TrainedModel, path: Path, size: int, refine: bool | None) -> None:
    if size > _LARGEST:
        raise UserError(f"--size may be at most {_LARGEST}.")
    function, weights = in_one_piece(model, bool(model.later) if refine is None else refine)
    content = translate(function, weights, size)

    batch = np.stack([images.resize(scene(seed)[0], size, size) for seed in range(2)])
    with device.true_float32():
        expected = np.asarray(ops.jit(function)(weights, batch))
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    gap = max(
        abs(session.run(None, {"image": batch[:count]})[0] - expected[:count]).max()
        for count in (1, 2)
    )
    if not gap <= TOLERANCE:
        raise UserError(
            f"The ONNX file's masks differ from JAX's by {gap:.2g}, so it was not written. The "
            "network must treat each image alike, whatever the batch, and compute in float32."
        )
    log.info("ONNX Runtime's masks are within %.1g of JAX's.", gap)
    write_bytes(path, content)


def in_one_piece(model: TrainedModel, refine: bool) -> tuple[Callable[[Any, Array], Array], Any]:
    """The first stage and any refiner as one float32 function of square images, and its weights."""
    stages = [model, refiner_of(model)] if refine else [model]
    # A trunk that may be trained multiplies in float32.
    first, *later = (
        Network(
            dataclasses.replace(s.config, train_trunk=True)
            if s.config.has_frozen_trunk
            else s.config
        )
        for s in stages
    )

    def masks(weights: Any, image: Array) -> Array:
        size, pixels = image.shape[1], image.astype(jnp.float32)
        logits: Any = first.apply(weights[0], _resized(pixels, model.size))[0]
        if not later:
            return _resized(alpha.sigmoid(logits, jnp), size)
        logits *= refining.BOLDNESS
        for level, scale in enumerate(refining.scales(size)):
            side = 32 * max(round(scale * size / 32), 1)
            if level:
                rough = _resized(alpha.sigmoid(logits, jnp), side // refining.COARSENING)
                logits = alpha.logit(rough, jnp)
            hint = hints.levels(_resized(logits, side))[..., None]
            logits = later[0].apply(
                weights[1], jnp.concat([_resized(pixels, side), hint], axis=-1)
            )[0]
        return _resized(alpha.settled_alpha(logits, jnp), size).clip(0, 1)

    return masks, [thawed(stage.variables) for stage in stages]


def _resized(x: Maps, side: int) -> Maps:
    return jax.image.resize(x, (len(x), side, side, *x.shape[3:]), "bilinear")
