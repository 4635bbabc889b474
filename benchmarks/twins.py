"""AANet, SDCNet and their encoders in PyTorch, as references for speed and for outputs.

The encoders have torchvision's layer names, so they load its weight files as they are. The decoders
have jaxsod's, so that `load_variables` can give both libraries the same weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

relu = functional.relu_


def normalise(images: np.ndarray) -> Tensor:
    """From 8-bit NHWC to ImageNet's range, as channels-last NCHW."""
    mean, std = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return ((torch.tensor(images) / 255 - mean) / std).permute(0, 3, 1, 2)


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, **options: Any) -> nn.Conv2d:
    padding = options.get("dilation", 1) * (size // 2)
    return nn.Conv2d(inputs, outputs, size, stride, padding, **options)


def conv_transpose(inputs: int, outputs: int, stride: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, 2 * stride, stride, stride // 2, bias=False)


def up(x: Tensor, size: torch.Size) -> Tensor:
    return functional.interpolate(x, size, mode="bilinear")


class ConvNorm(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = conv(inputs, outputs, size, dilation=dilation, bias=False)
        self.norm = nn.BatchNorm2d(outputs)


class ResNetBlock(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        shapes = [(inputs, width, 3, stride), (width, width, 3)]
        if bottleneck:
            shapes = [(inputs, width), (width, width, 3, stride), (width, 4 * width)]
        self.depth, self.outputs = len(shapes), shapes[-1][1]
        for i, shape in enumerate(shapes, start=1):
            self.add_module(f"conv{i}", conv(*shape, bias=False))
            self.add_module(f"bn{i}", nn.BatchNorm2d(shape[1]))
        self.downsample: nn.Module = nn.Identity()
        if inputs != self.outputs:
            shortcut = conv(inputs, self.outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(self.outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x))
        for i in range(2, self.depth + 1):
            y = getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(relu(y)))
        y += self.downsample(x)
        return relu(y)


class ResNet(nn.Module):
    def __init__(
        self, depths: tuple[int, ...] = (3, 4, 6, 3), bottleneck: bool = True, width: int = 64
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, width, 7, 2, bias=False), nn.BatchNorm2d(width)
        self.widths = [width]
        for stage, depth in enumerate(depths):
            blocks, inputs = [], self.widths[-1]
            for i in range(depth):
                blocks.append(ResNetBlock(inputs, width << stage, 1 + (stage > i == 0), bottleneck))
                inputs = blocks[-1].outputs
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
            self.widths.append(inputs)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [relu(self.bn1(self.conv1(x)))]
        x = functional.max_pool2d(features[0], 3, 2, 1)
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            x = layer(x)
            features.append(x)
        return features


class VGG16(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for depth, width in ((2, 64), (2, 128), (3, 256), (3, 512), (3, 512)):
            for _ in range(depth):
                self.features.extend(nn.Sequential(conv(inputs, width, 3), nn.ReLU(inplace=True)))
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for layer in self.features:
            x = layer(x)
            if isinstance(layer, nn.MaxPool2d):
                features.append(x)
        return features


class PFEM(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch1 = ConvNorm(width, width)
        self.branch2, self.branch3, self.branch4 = (ConvNorm(width, width, 3, d) for d in (3, 5, 7))
        self.squeeze, self.excite = conv(width, width // 4), conv(width // 4, width)
        self.merge = ConvNorm(5 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        branches = [relu(self.branch1(x))]
        for branch in (self.branch2, self.branch3, self.branch4):
            branches.append(relu(branch(x + branches[-1])))
        attention = self.excite(relu(self.squeeze(x.mean((2, 3), keepdim=True)))).sigmoid()
        return self.merge(torch.cat([*branches, attention * x], 1))


class AAM(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.low, self.low_norm = conv(width, width, 3), nn.BatchNorm2d(width)
        self.high, self.high_norm = conv(width, width, 3), nn.BatchNorm2d(width)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        shared = self.low_norm(relu(self.low(low))) * self.high_norm(relu(self.high(high)))
        return torch.cat([high + shared, low + shared], 1)


class AAMD(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.aam, self.attention, self.merge = AAM(width), conv(2, 1, 7), ConvNorm(2 * width, width)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        both = torch.cat([high, low], 1)
        pooled = torch.cat([both.amax(1, keepdim=True), both.mean(1, keepdim=True)], 1)
        attention = self.attention(pooled).sigmoid()
        return relu(self.merge(torch.addcmul(self.aam(low, high), both, attention)))


class AANet(nn.ModuleDict):
    def __init__(self, inputs: list[int], width: int = 128) -> None:
        super().__init__({"top": ConvNorm(inputs[-1], 2 * width, 3)})
        for i, channels in enumerate(inputs, start=1):
            self.update({f"reduce{i}": conv(channels, width), f"pfem{i}": PFEM(width)})
        for i in (1, 2, 3, 4):
            self.update({f"aam{i}": AAM(width), f"decoder{i}": AAMD(2 * width)})
            self[f"head{i}"] = conv(2 * width, 1)

    def forward(self, features: list[Tensor], size: torch.Size) -> list[Tensor]:
        enhanced = [self[f"pfem{i}"](self[f"reduce{i}"](f)) for i, f in enumerate(features, 1)]
        x, logits = relu(self["top"](features[-1])), []
        for i in (4, 3, 2, 1):
            level = enhanced[i - 1].shape[2:]
            low = self[f"aam{i}"](enhanced[i - 1], up(enhanced[i], level))
            x = self[f"decoder{i}"](low, up(x, level))
            if self.training or i == 1:
                logits.insert(0, up(self[f"head{i}"](x), size)[:, 0])
        return logits


class Stage(nn.Module):
    def __init__(self, inputs: int, skip: int, width: int) -> None:
        super().__init__()
        self.up, self.up_norm = conv_transpose(inputs, width, 2), nn.BatchNorm2d(width)
        self.conv1, self.conv2 = ConvNorm(width + skip, width, 3), ConvNorm(width, width, 3)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        x = torch.cat([relu(self.up_norm(self.up(x))), skip], 1)
        return relu(self.conv2(relu(self.conv1(x))))


class Connection(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.merge = conv_transpose(width, width, 2), ConvNorm(2 * width, width, 3)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        return relu(self.merge(torch.cat([shallow, self.up(deep)], 1)))


class SideOutput(nn.Sequential):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.classifier, self.up = conv(width, 1), conv_transpose(1, 1, stride)


class SDCNet(nn.ModuleDict):
    def __init__(self, inputs: list[int], width: int = 64, side_width: int = 32) -> None:
        super().__init__()
        self.fusion = nn.Parameter(torch.full((4,), 0.25))
        for k in (4, 3, 2, 1):
            deeper = inputs[-1] if k == 4 else width << k
            self[f"stage{k}"] = Stage(deeper, inputs[k - 1], width << (k - 1))
            self[f"side{k}"] = conv(width << (k - 1), side_width)
            self[f"output{k}"] = SideOutput(side_width, 1 << k)
        self.update({f"connection{k}": Connection(side_width) for k in (1, 2, 3)})

    def forward(self, features: list[Tensor], size: torch.Size) -> list[Tensor]:
        x, deeper, logits = features[-1], None, []
        for k in (4, 3, 2, 1):
            x = self[f"stage{k}"](x, features[k - 1])
            side = self[f"side{k}"](x)
            deeper = side if deeper is None else self[f"connection{k}"](side, deeper)
            logits.insert(0, self[f"output{k}"](deeper)[:, 0])
        return [sum(w * logit for w, logit in zip(self.fusion, logits, strict=True)), *logits]


class Network(nn.Module):
    """Takes normalised NCHW images and returns logits, the final map first."""

    def __init__(self, name: str, encoder: ResNet | None = None, **widths: int) -> None:
        super().__init__()
        self.encoder = encoder or ResNet()
        self.decoder = {"aanet": AANet, "sdcnet": SDCNet}[name](self.encoder.widths, **widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.decoder(self.encoder(images), images.shape[2:])

    def load_variables(self, variables: dict[str, Any]) -> Network:
        """Takes the weights of the same network in jaxsod."""
        # Imported here, so that a process that only times a twin does not hold JAX.
        from flax.traverse_util import flatten_dict

        from jaxsod.models.encoders import resnet

        names = {"kernel": "weight", "scale": "weight", "mean": "running_mean"}
        names["var"] = "running_var"
        state = {}
        for (_, part, *layers, leaf), array in flatten_dict(variables).items():
            if part == "encoder":
                layers = [resnet.torch_name(".".join(layers))]
            tensor = torch.tensor(np.asarray(array))
            key = ".".join([part, *layers, names.get(leaf, leaf)])
            state[key] = tensor.permute(3, 2, 0, 1) if tensor.ndim == 4 else tensor
        self.load_state_dict(state)
        return self.to(memory_format=torch.channels_last)


def of_case(name: str, narrow: bool) -> Network:
    return Network(name, ResNet((2, 2, 2, 2), False, 16), width=8) if narrow else Network(name)
