"""The refiner: a small U-Net from a photo and a rough map to alpha at the photo's resolution."""

import flax.linen as nn
import jax.numpy as jnp

from jaxsod.config import RefinerConfig
from jaxsod.models.layers import HEAD_INIT, HINT_UNIT, Conv, Features, Logits, Norm, concat
from jaxsod.models.tokens import patches, unpatched

# Small, so that a network with no normalisation starts close to the identity.
_RESIDUAL_INIT = nn.initializers.variance_scaling(0.3, "fan_in", "uniform")


class Refiner(nn.Module):
    config: RefinerConfig
    norm: Norm

    @nn.compact
    def __call__(self, features: list[Features], size: tuple[int, ...]) -> list[Logits]:
        patch, widths = self.config.patch, self.config.width
        cells = patches(features[0], patch)
        # Each channel of a cell as a run of its pixels, which keeps the last axis long.
        runs = cells.reshape(*cells.shape[:3], -1, 4).swapaxes(3, 4)
        colours, hint = runs[..., :3, :], runs[..., 3, :]
        mean = colours.mean(axis=-1, keepdims=True)
        detail = 4 * (colours - mean)  # a strand differs little from what is around it

        x = concat(detail.reshape(*cells.shape[:3], -1), mean[..., 0], hint)
        x, skips = Conv(widths[0], name="cells")(x), []
        for level, width in enumerate(widths, start=1):
            if level > 1:
                x = Conv(width, name=f"halve{level}")(patches(nn.relu(x), 2))
            skips.append(x := self._residual(x, f"down{level}"))
        x = self._residual(skips.pop(), "bottom")
        for level, skip in reversed(list(enumerate(skips, start=1))):
            wider = Conv(4 * skip.shape[-1], kernel_init=_RESIDUAL_INIT, name=f"double{level}")
            x = self._residual(skip + unpatched(wider(nn.relu(x)), 2), f"up{level}")

        # Within a cell, alpha is close to linear in colour (Levin et al., 2008). So the head gives
        # that slope, beside a correction for each pixel.
        x = nn.relu(Conv(2 * widths[0], name="mix")(nn.relu(x)))
        head = Conv(patch**2 + 3, kernel_init=HEAD_INIT, name="head")(x).astype(jnp.float32)
        along_colour = sum(head[..., c, None] * detail[..., c, :] for c in range(3))
        return [unpatched(hint * (HINT_UNIT / 2) + head[..., 3:] + along_colour, patch)[..., 0]]

    @nn.nowrap
    def _residual(self, x: Features, name: str) -> Features:
        return x + Conv(x.shape[-1], 3, kernel_init=_RESIDUAL_INIT, name=name)(nn.relu(x))
