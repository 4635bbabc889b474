"""VGG-16 (Simonyan and Zisserman, 2015) without its classifier."""

import flax.linen as nn

from jaxsod.models.layers import Conv, Features, Norm

_DEPTHS = (2, 2, 3, 3, 3)
_WIDTHS = (1, 2, 4, 8, 8)  # multiples of the first


class VGG16(nn.Module):
    """Five maps, one after each pooling: strides 2 to 32, like ResNet's."""

    norm: Norm  # every encoder is offered one; this network predates BatchNorm
    width: int

    @nn.compact
    def __call__(self, x: Features) -> list[Features]:
        features = []
        for stage, (depth, width) in enumerate(zip(_DEPTHS, _WIDTHS, strict=True), start=1):
            for layer in range(1, depth + 1):
                x = nn.relu(Conv(self.width * width, 3, name=f"conv{stage}_{layer}")(x))
            x = nn.max_pool(x, (2, 2), (2, 2))
            features.append(x)
        return features


def torch_name(layer: str) -> str:
    """Torchvision's name for one of our layers. It numbers ReLUs and poolings too."""
    stage, index = (int(number) - 1 for number in layer.removeprefix("conv").split("_"))
    return f"features.{2 * (sum(_DEPTHS[:stage]) + index) + stage}"
