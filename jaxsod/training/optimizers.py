"""The optimisers and their learning-rate schedules."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from jaxsod.config import OptimizerConfig


def make_schedule(config: OptimizerConfig, total_steps: int, xp: Any = jnp) -> optax.Schedule:
    """The decoder's rate at each step, counted from 0. With NumPy as `xp`, no device is asked."""
    warmup = round(config.warmup * total_steps)

    def schedule(step: Any) -> jax.Array:
        left = xp.maximum((total_steps - step) / max(total_steps - warmup, 1), 0)
        decay = {
            "linear": lambda: left,
            "cosine": lambda: (1 - xp.cos(xp.pi * left)) / 2,
            "polynomial": lambda: left**config.power,
            "steps": lambda: 0.1 ** sum(step >= round(d * total_steps) for d in config.drops),
        }[config.schedule]()
        return config.learning_rate * xp.where(step < warmup, (step + 1) / max(warmup, 1), decay)

    return schedule


def make_optimizer(config: OptimizerConfig, total_steps: int) -> optax.GradientTransformation:
    rate, decay = make_schedule(config, total_steps), config.weight_decay
    if config.name == "sgd":  # as in PyTorch, the decay joins the gradient before the momentum
        update = optax.chain(optax.add_decayed_weights(decay), optax.sgd(rate, config.momentum))
    elif config.name == "adam":
        update = optax.adamw(rate, config.momentum, config.beta2, weight_decay=decay)
    else:
        update = optax.contrib.muon(
            rate,
            beta=config.momentum,
            adam_b1=config.momentum,
            adam_b2=config.beta2,
            weight_decay=decay,
            consistent_rms=0.2,  # updates as large as Adam's, so that one rate serves both
            muon_weight_dimension_numbers=lambda params: jax.tree.map(_as_matrix, params),
        )
    if config.clip_norm:
        update = optax.chain(optax.clip_by_global_norm(config.clip_norm), update)
    return optax.chain(update, optax.masked(optax.scale(config.encoder_rate_scale), _is_encoder))


def _is_encoder(params: dict[str, Any]) -> dict[str, bool]:
    """Where a pretrained trunk learns, the new layers after it keep the full rate."""
    return {part: part == ("trunk" if "trunk" in params else "encoder") for part in params}


def _as_matrix(weight: jax.Array) -> optax.contrib.MuonDimensionNumbers | None:
    """How Muon sees a kernel. It leaves biases and one-channel heads to Adam."""
    if weight.ndim < 2 or weight.shape[-1] == 1:
        return None
    return optax.contrib.MuonDimensionNumbers(tuple(range(weight.ndim - 1)), weight.ndim - 1)
