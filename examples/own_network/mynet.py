"""A feature pyramid decoder and a focal loss. Importing this file registers both."""

import flax.linen as nn
import optax

import jaxsod
from jaxsod.config import ModelConfig, settings
from jaxsod.models.layers import HEAD_INIT, Conv, ConvNorm, Features, Logits, Norm, up


@settings
class MyNetConfig(ModelConfig):
    name: str = "mynet"
    width: int = 32  # as any field, it can be set by --config.model.width=64


class MyNet(nn.Module):
    config: MyNetConfig
    norm: Norm

    @nn.compact
    def __call__(self, features: list[Features], size: tuple[int, ...]) -> list[Logits]:
        width = self.config.width
        x = Conv(width, name="top")(features[-1])
        for level, f in reversed(list(enumerate(features[:-1]))):
            x = up(x, like=f) + Conv(width, name=f"lateral{level}")(f)
            x = nn.relu(ConvNorm(self.norm, width, 3, name=f"smooth{level}")(x))
        return [jaxsod.ops.resize(Conv(1, kernel_init=HEAD_INIT, name="head")(x), size)[..., 0]]


jaxsod.register_network(MyNetConfig, MyNet)
jaxsod.register_loss("focal", lambda logits, masks: optax.sigmoid_focal_loss(logits, masks).mean())
