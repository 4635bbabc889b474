"""The encoders, and where their pretrained weights come from."""

import dataclasses
import functools
from collections.abc import Callable

import flax.linen as nn

from jaxsod.models.encoders import adapter, dinov2, resnet, vgg


@dataclasses.dataclass(frozen=True)
class Encoder:
    """`module(norm, width)` returns maps from fine to coarse, each half the size of the last.

    With a `trunk`, the pretrained weights are the trunk's and stay frozen, and `module` is given
    the trunk's features beside the images.
    """

    module: Callable[..., nn.Module]
    torch_name: Callable[[str], str]
    repository: str  # on Hugging Face
    revision: str  # pinned, so that a run means the same weights next year
    licence: str
    trunk: nn.Module | None = None


ENCODERS = {
    "resnet50": Encoder(
        functools.partial(resnet.ResNet, depths=(3, 4, 6, 3), bottleneck=True),
        resnet.torch_name,
        "timm/resnet50.tv_in1k",
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        "BSD-3-Clause",
    ),
    "resnet18": Encoder(
        functools.partial(resnet.ResNet, depths=(2, 2, 2, 2), bottleneck=False),
        resnet.torch_name,
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "Apache-2.0",
    ),
    "vgg16": Encoder(
        vgg.VGG16,
        vgg.torch_name,
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "BSD-3-Clause",
    ),
    "dinov2_small": Encoder(
        adapter.Adapter,
        dinov2.torch_name,
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "Apache-2.0",
        trunk=dinov2.Trunk(),
    ),
}
