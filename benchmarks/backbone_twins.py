"""The newer backbones in the transformers library, from the weight files that jaxsod reads."""

import re

import safetensors.torch
import torch
import transformers
from torch import Tensor, nn

_RENAMED = {
    "convnext_tiny": {
        "stem.0": "embeddings.patch_embeddings",
        "stem.1": "embeddings.layernorm",
        "head.norm": "layernorm",
        "^stages": "encoder.stages",
        "blocks": "layers",
        "downsample": "downsampling_layer",
        "conv_dw": "dwconv",
        r"\.norm": ".layernorm",
        "mlp.fc": "pwconv",
        "gamma": "layer_scale_parameter",
    },
    "swin_tiny": {
        "patch_embed.proj": "embeddings.patch_embeddings.projection",
        "^patch_embed": "embeddings",
        "^norm": "layernorm",
        r"(\d)(?=\.downsample)": lambda stage: str(int(stage[1]) - 1),
        "^layers": "encoder.layers",
        "attn.proj": "attention.o_proj",
        "attn.rel": "attention.relative_position_bias.rel",
        r"attn\.": "attention.",
        "norm1": "layernorm_before",
        "norm2": "layernorm_after",
    },
}
_RENAMED["dinov2_small"] = _RENAMED["dinov2_base"] = {
    r"attention\.(q|k|v)(uery|ey|alue)": r"\1_proj",
    "output.dense": "o_proj",
}


class Backbone(nn.Module):
    """From normalised NCHW images to what our module of that name gives, as NHWC."""

    def __init__(self, name: str, weights: str) -> None:
        super().__init__()
        self.name, tensors = name, safetensors.torch.load_file(weights)
        if name == "convnext_tiny":
            self.model = transformers.ConvNextModel(transformers.ConvNextConfig())
        elif name == "swin_tiny":
            self.model = transformers.SwinModel(transformers.SwinConfig(drop_path_rate=0.0))
        else:
            width = tensors["layernorm.bias"].numel()
            sizes = {"hidden_size": width, "num_attention_heads": width // 64, "image_size": 518}
            self.model = transformers.Dinov2Model(transformers.Dinov2Config(**sizes))
        state = {}
        for key, tensor in tensors.items():
            for stored, theirs in _RENAMED[name].items():
                key = re.sub(stored, theirs, key)
            parts = zip("qkv", tensor.chunk(3), strict=True) if "qkv" in key else [("", tensor)]
            state |= {key.replace("qkv", f"{part}_proj"): chunk for part, chunk in parts}
        if missing := self.model.load_state_dict(state, strict=False).missing_keys:
            raise KeyError(missing)

    def forward(self, images: Tensor) -> list[Tensor]:
        if self.name == "convnext_tiny":
            maps = self.model(images, output_hidden_states=True).hidden_states[1:]
        elif self.name == "swin_tiny":
            maps = self.model.encoder(
                *self.model.embeddings(images),
                output_hidden_states=True,
                output_hidden_states_before_downsampling=True,
            ).reshaped_hidden_states[1:]
        else:
            states = self.model(images, output_hidden_states=True).hidden_states
            tokens = torch.cat([self.model.layernorm(states[i])[:, 1:] for i in (6, 9, 12)], -1)
            return [tokens.unflatten(1, (images.shape[2] // 14, -1))]
        return [each.permute(0, 2, 3, 1) for each in maps]
