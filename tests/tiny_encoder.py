"""An encoder of two layers, since tracing and compiling are most of a test's time."""

import flax.linen as nn

import jaxsod
from jaxsod.models import Encoder
from jaxsod.models.layers import ConvNorm, Norm


class TwoLayers(nn.Module):
    norm: Norm
    width: int

    @nn.compact
    def __call__(self, images):
        x = nn.avg_pool(images, (4, 4), (4, 4))
        fine = nn.relu(ConvNorm(self.norm, self.width, 3, 2, name="first")(x))
        coarse = ConvNorm(self.norm, self.width, name="second")(nn.avg_pool(fine, (2, 2), (2, 2)))
        return [fine, nn.relu(coarse)]


jaxsod.register_encoder("two_layers", Encoder(TwoLayers, strides=(8, 16)))
