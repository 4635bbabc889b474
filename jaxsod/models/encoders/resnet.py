"""ResNet (He et al., 2016) without its classifier, as torchvision builds it."""

import re

import flax.linen as nn

from jaxsod.models.layers import ConvNorm, Features, Norm


class Block(nn.Module):
    norm: Norm
    width: int
    stride: int
    bottleneck: bool

    @nn.compact
    def __call__(self, x: Features) -> Features:
        norm, width, stride = self.norm, self.width, self.stride
        if self.bottleneck:
            y = nn.relu(ConvNorm(norm, width, name="conv1")(x))
            y = nn.relu(ConvNorm(norm, width, 3, stride, name="conv2")(y))
            y = ConvNorm(norm, 4 * width, name="conv3")(y)
        else:
            y = nn.relu(ConvNorm(norm, width, 3, stride, name="conv1")(x))
            y = ConvNorm(norm, width, 3, name="conv2")(y)
        if x.shape[-1] != y.shape[-1]:
            x = ConvNorm(norm, y.shape[-1], 1, stride, name="shortcut")(x)
        return nn.relu(x + y)


class ResNet(nn.Module):
    """Five maps, at strides 2 to 32."""

    norm: Norm
    width: int
    depths: tuple[int, ...]
    bottleneck: bool

    @nn.compact
    def __call__(self, images: Features) -> list[Features]:
        features = [nn.relu(ConvNorm(self.norm, self.width, 7, 2, name="stem")(images))]
        x = nn.max_pool(features[0], (3, 3), (2, 2), [(1, 1), (1, 1)])
        for stage, depth in enumerate(self.depths):
            for block in range(depth):
                stride = 2 if stage > 0 and block == 0 else 1
                name = f"layer{stage + 1}_{block}"
                x = Block(self.norm, self.width << stage, stride, self.bottleneck, name=name)(x)
            features.append(x)
        return features


def torch_name(layer: str) -> str:
    """Torchvision's name for one of our layers."""
    for ours, theirs in (
        (r"^stem", "conv1"),
        (r"conv(\d)\.conv", r"conv\1"),
        (r"conv(\d)\.norm", r"bn\1"),
        (r"shortcut\.conv", "downsample.0"),
        (r"shortcut\.norm", "downsample.1"),
        (r"_", "."),
    ):
        layer = re.sub(ours, theirs, layer)
    return layer
