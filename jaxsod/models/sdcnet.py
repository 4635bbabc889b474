"""SDCNet's decoder. Sections and equations are the paper's; docs/networks.md lists our readings."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from jaxsod import ops
from jaxsod.config import SDCNetConfig
from jaxsod.models.layers import (
    HEAD_INIT,
    Conv,
    ConvNorm,
    ConvTranspose,
    Features,
    Logits,
    Norm,
    concat,
)


class Stage(nn.Module):
    """One decoder stage (4.1.1) and its skip connection (4.1.2)."""

    norm: Norm
    width: int

    @nn.compact
    def __call__(self, x: Features, skip: Features | None) -> Features:
        x = nn.relu(self.norm("up_norm")(ConvTranspose(self.width, 2, name="up")(x)))
        if skip is not None:
            x = concat(x, skip)
        x = nn.relu(ConvNorm(self.norm, self.width, 3, name="conv1")(x))
        return nn.relu(ConvNorm(self.norm, self.width, 3, name="conv2")(x))


class Connection(nn.Module):
    """Carries a deep side feature into a shallower one (4.1.4)."""

    norm: Norm

    @nn.compact
    def __call__(self, shallow: Features, deep: Features) -> Features:
        width, stride = shallow.shape[-1], shallow.shape[1] // deep.shape[1]
        x = concat(shallow, ConvTranspose(width, stride, name="up")(deep))
        return nn.relu(ConvNorm(self.norm, width, 3, name="merge")(x))


class SideOutput(nn.Module):
    """A classifier whose logit is enlarged by a learned kernel that starts as bilinear (4.1.3)."""

    @nn.compact
    def __call__(self, x: Features, size: tuple[int, ...]) -> Logits:
        logit = Conv(1, kernel_init=HEAD_INIT, name="classifier")(x).astype(jnp.float32)
        return ConvTranspose(1, size[0] // x.shape[1], _bilinear, name="up")(logit)[..., 0]


class SDCNet(nn.Module):
    """Fig. 6: from encoder maps to the fused map, then side outputs 1 (finest) to 4."""

    config: SDCNetConfig
    norm: Norm

    @nn.compact
    def __call__(self, features: list[Features], size: tuple[int, ...]) -> list[Logits]:
        config, maps = self.config, {size[0] // f.shape[1]: f for f in features}  # by stride
        # The paper's encoder has a map at every stride from 2 to 32. Others lack the first or last.
        x = features[-1]
        if (factor := 32 // max(maps)) > 1:
            x = nn.avg_pool(x, (factor, factor), (factor, factor))
        if config.ablation == "fcn":
            logit = Conv(1, kernel_init=HEAD_INIT, name="classifier")(x)
            return [ops.resize(logit.astype(jnp.float32), size)[..., 0]]

        stages = {}
        for k in (4, 3, 2, 1):
            skip = None if config.ablation == "encoder_decoder" else maps.get(2**k)
            x = stages[k] = Stage(self.norm, config.width << (k - 1), name=f"stage{k}")(x, skip)

        single_output = config.ablation in ("encoder_decoder", "skips")
        numbers = (1,) if single_output else (1, 2, 3, 4)
        sides = {k: Conv(config.side_width, name=f"side{k}")(stages[k]) for k in numbers}
        if config.ablation == "full":
            for k in (3, 2, 1):
                deep = sides[config.connections[k - 1]]
                sides[k] = Connection(self.norm, name=f"connection{k}")(sides[k], deep)

        logits = [SideOutput(name=f"output{k}")(sides[k], size) for k in numbers]
        if config.ablation != "full":
            return logits
        weights = self.param("fusion", nn.initializers.constant(1 / 4), (4,))
        fused = jnp.stack([weights[k] * logit for k, logit in enumerate(logits)]).sum(0)  # Eq. 5
        return [fused, *logits]


def _bilinear(key: Array, shape: Any, dtype: Any = jnp.float32, out_sharding: Any = None) -> Array:
    stride = shape[0] / 2
    tent = 1 - abs(jnp.arange(shape[0]) + 0.5 - stride) / stride
    return jnp.outer(tent, tent).reshape(shape).astype(dtype)
