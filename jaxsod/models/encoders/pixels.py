"""No encoder at all, for a network that works on the photo's own pixels."""

import flax.linen as nn

from jaxsod.models.layers import Features, Norm


class Pixels(nn.Module):
    norm: Norm
    width: int

    def __call__(self, images: Features) -> list[Features]:
        return [images]
