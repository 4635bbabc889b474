"""The built-in encoders. Another size of a family is one more row."""

from functools import partial

from jaxsod.models.encoders import adapter, convnext, dinov2, pixels, resnet, swin, vgg
from jaxsod.models.encoders.encoder import Encoder, Weights
from jaxsod.registry import register_encoder

_BUILT_IN = {
    "resnet50": Encoder(
        partial(resnet.ResNet, depths=(3, 4, 6, 3), bottleneck=True),
        (2, 4, 8, 16, 32),
        Weights(
            "timm/resnet50.tv_in1k",
            "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
            "BSD-3-Clause",
            resnet.torch_name,
        ),
    ),
    "resnet18": Encoder(
        partial(resnet.ResNet, depths=(2, 2, 2, 2), bottleneck=False),
        (2, 4, 8, 16, 32),
        Weights(
            "timm/resnet18.a1_in1k",
            "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            "Apache-2.0",
            resnet.torch_name,
        ),
    ),
    "vgg16": Encoder(
        vgg.VGG16,
        (2, 4, 8, 16, 32),
        Weights(
            "timm/vgg16.tv_in1k",
            "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            "BSD-3-Clause",
            vgg.torch_name,
        ),
    ),
    "convnext_tiny": Encoder(
        partial(convnext.ConvNeXt, depths=(3, 3, 9, 3), channels=96),
        (4, 8, 16, 32),
        Weights(
            "timm/convnext_tiny.fb_in22k",
            "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
            "Apache-2.0",
            convnext.torch_name,
        ),
        has_raw_maps=True,
    ),
    "swin_tiny": Encoder(
        partial(swin.Swin, depths=(2, 2, 6, 2), heads=3),
        (4, 8, 16, 32),
        Weights(
            "timm/swin_tiny_patch4_window7_224.ms_in1k",
            "4cc3a7275b50b53a7bec45f32c236ebe64227cff",
            "MIT",
            swin.torch_name,
        ),
        has_raw_maps=True,
    ),
    "dinov2_small": Encoder(
        adapter.Adapter,
        (4, 8, 16),
        Weights(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "Apache-2.0",
            dinov2.torch_name,
        ),
        trunk=partial(dinov2.Trunk, width=384, blocks=(6, 9, 12)),
    ),
    "dinov2_base": Encoder(
        adapter.Adapter,
        (4, 8, 16),
        Weights(
            "facebook/dinov2-base",
            "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            "Apache-2.0",
            dinov2.torch_name,
        ),
        trunk=partial(dinov2.Trunk, width=768, blocks=(6, 9, 12)),
    ),
    "pixels": Encoder(pixels.Pixels, (1,)),
}

for _name, _encoder in _BUILT_IN.items():
    register_encoder(_name, _encoder)
