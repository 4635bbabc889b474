"""The twin's side of a case: "eager" or "compiled". With "export", it writes the twin as ONNX."""

import functools
import sys
from collections.abc import Callable

import numpy as np
import torch
import torch._inductor.config
from torch import Tensor, nn

from benchmarks import twins
from benchmarks.speed.cases import Case, given_case, report


class FinalMap(nn.Sequential):
    def forward(self, images: Tensor) -> Tensor:
        return self[0](images)[0].float()


def training(case: Case, network: twins.Network, photos: Tensor) -> Callable[[], Tensor]:
    config = case.config()
    recipe, masks = config.optimizer, torch.tensor(case.examples()["mask"]).to(photos.device) / 255
    groups = [
        {"params": part.parameters(), "lr": scale * recipe.learning_rate}
        for part, scale in ((network.encoder, recipe.encoder_rate_scale), (network.decoder, 1))
    ]
    optimizer = (
        torch.optim.SGD(
            groups, momentum=recipe.momentum, weight_decay=recipe.weight_decay, fused=True
        )
        if recipe.name == "sgd"
        else torch.optim.Adam(groups, betas=(recipe.momentum, recipe.beta2), fused=True)
    )

    @functools.partial(as_asked, case)
    def total_loss(photos: Tensor, masks: Tensor) -> Tensor:
        bce = nn.functional.binary_cross_entropy_with_logits
        outputs = zip(config.model.loss_weights, network(photos), strict=True)
        return torch.stack([weight * bce(logits, masks) for weight, logits in outputs]).sum()

    def step() -> Tensor:
        torch.compiler.cudagraph_mark_step_begin()
        optimizer.zero_grad()
        with autocast(case, photos):
            loss = total_loss(photos, masks)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def inference(case: Case, network: twins.Network, photos: Tensor) -> Callable[[], Tensor]:
    torch._inductor.config.freezing = True  # folds BatchNorm, and packs the weights once
    forward = as_asked(case, FinalMap(network).eval())

    def predict() -> Tensor:
        torch.compiler.cudagraph_mark_step_begin()
        with torch.inference_mode(), autocast(case, photos):
            return forward(photos)

    return predict


def as_asked(case: Case, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    if "compiled" not in sys.argv:
        return function
    if case.device != "cpu":
        return torch.compile(function, mode="reduce-overhead")  # with CUDA graphs
    return torch.compile(function, backend="eager" if case.narrow else "inductor")


def autocast(case: Case, photos: Tensor) -> torch.autocast:
    return torch.autocast(photos.device.type, torch.bfloat16, enabled=case.dtype == "bfloat16")


if __name__ == "__main__":
    case = given_case()
    device, torch.backends.cudnn.benchmark = "cpu" if case.device == "cpu" else "cuda", True
    network = twins.of_case(case.network, case.narrow).to(device, memory_format=torch.channels_last)
    network.load_state_dict(torch.load(case.file("pt")))
    photos = twins.normalise(case.examples()["image"]).to(device)
    if "export" in sys.argv:
        np.save(case.file("input.npy"), photos.contiguous())
        torch.onnx.export(FinalMap(network).eval(), (photos,), case.file("onnx"), verbose=False)
    else:
        call = (training if case.training else inference)(case, network, photos)
        report(case, call, lambda x: x.numpy(force=True), torch.cuda.max_memory_allocated)
