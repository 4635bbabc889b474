"""AANet's decoder. Equations and figures are the paper's; docs/networks.md lists our readings."""

import flax.linen as nn
import jax.numpy as jnp

from jaxsod import ops
from jaxsod.config import AANetConfig
from jaxsod.errors import UserError
from jaxsod.models.layers import HEAD_INIT, Conv, ConvNorm, Features, Logits, Norm, concat, up


class PFEM(nn.Module):
    """Parallel connection feature enhancement module (Eq. 1), after its first 1×1 convolution."""

    norm: Norm
    join: str = "add"

    @nn.compact
    def __call__(self, f: Features) -> Features:
        width = f.shape[-1]
        branches = [nn.relu(ConvNorm(self.norm, width, name="branch1")(f))]
        for j, dilation in ((2, 3), (3, 5), (4, 7)):
            x = f + branches[-1] if self.join == "add" else concat(f, branches[-1])
            x = ConvNorm(self.norm, width, 3, dilation=dilation, name=f"branch{j}")(x)
            branches.append(nn.relu(x))

        hidden = Conv(max(width // 4, 1), name="squeeze")(f.mean(axis=(1, 2), keepdims=True))
        attention = nn.sigmoid(Conv(width, name="excite")(nn.relu(hidden)))
        return ConvNorm(self.norm, width, name="merge")(concat(*branches, attention * f))


class AAM(nn.Module):
    """Adjacency auxiliary module (Eq. 2). The paper's output is the concatenation of the pair."""

    norm: Norm

    @nn.compact
    def __call__(self, low: Features, high: Features) -> tuple[Features, Features]:
        width = low.shape[-1]
        fine = self.norm("low_norm")(nn.relu(Conv(width, 3, name="low")(low)))
        coarse = self.norm("high_norm")(nn.relu(Conv(width, 3, name="high")(high, up_to=low)))
        shared = fine * coarse
        return up(high, like=low) + shared, low + shared


class AAMD(nn.Module):
    """AAM_D, the adjacency auxiliary decoder (Fig. 5): an AAM beside spatial attention."""

    norm: Norm

    @nn.compact
    def __call__(self, low: Features, high: Features) -> Features:
        both = up(high, like=low), low  # concatenated only at the end, which saves two copies
        largest = jnp.maximum(*(half.max(axis=-1) for half in both))
        mean = sum(half.mean(axis=-1) for half in both) / 2
        attention = nn.sigmoid(Conv(1, 7, name="attention")(jnp.stack([largest, mean], axis=-1)))
        fused = AAM(self.norm, name="aam")(low, high)
        x = concat(fused[0] + both[0] * attention, fused[1] + both[1] * attention)
        return nn.relu(ConvNorm(self.norm, low.shape[-1], name="merge")(x))


class AANet(nn.Module):
    """Fig. 2: from encoder maps to pred1 (the prediction), pred2, pred3 and pred4."""

    config: AANetConfig
    norm: Norm

    @nn.compact
    def __call__(self, features: list[Features], size: tuple[int, ...]) -> list[Logits]:
        config, widths = self.config, self._widths(len(features))

        enhanced = []
        for level, (f, width) in enumerate(zip(features, widths, strict=True), start=1):
            if level == len(features) and not config.aam:
                break  # only an AAM reads the coarsest PFEM
            f = Conv(width, name=f"reduce{level}")(f)
            if config.pfem:
                f = PFEM(self.norm, config.pfem_join, name=f"pfem{level}")(f)
            enhanced.append(f)

        x = nn.relu(ConvNorm(self.norm, 2 * widths[-2], 3, name="top")(features[-1]))
        logits = []
        for level in range(len(features) - 1, 0, -1):
            low = enhanced[level - 1]
            if config.aam:
                high = self._match(enhanced[level], low, f"aam{level}")
                low = concat(*AAM(self.norm, name=f"aam{level}")(low, high))
            else:
                low = Conv(2 * low.shape[-1], name=f"widen{level}")(low)

            high = self._match(x, low, f"decoder{level}")
            if config.aam_d:
                x = AAMD(self.norm, name=f"decoder{level}")(low, high)
            else:
                plain = ConvNorm(self.norm, low.shape[-1], 3, name=f"decoder{level}")
                x = nn.relu(plain(concat(up(high, like=low), low)))

            head = Conv(1, kernel_init=HEAD_INIT, name=f"head{level}")(x)
            logits.append(ops.resize(head.astype(jnp.float32), size)[..., 0])
        return logits[::-1]

    @nn.nowrap
    def _match(self, high: Features, low: Features, name: str) -> Features:
        """A 1×1 convolution, only between levels that differ in width. The paper's do not."""
        if high.shape[-1] == low.shape[-1]:
            return high
        return Conv(low.shape[-1], name=f"{name}_match")(high)

    @nn.nowrap
    def _widths(self, levels: int) -> tuple[int, ...]:
        width = self.config.width
        widths = width * levels if len(width) == 1 else width
        if len(widths) != levels:
            raise UserError(f"model.width takes one number, or {levels}: one for each encoder map.")
        return widths
