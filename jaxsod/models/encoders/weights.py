"""Pretrained weights: fetched, and converted from PyTorch's layout without PyTorch."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxsod import registry
from jaxsod.errors import UserError
from jaxsod.files import cache_dir, digest, write_bytes
from jaxsod.models.encoders.encoder import Weights

_FILE = "model.safetensors"
_LONGEST_WAIT = 2**31 // 1000  # seconds. Any more overflows in the hub client's sockets
_TORCH_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}


def _of(name: str) -> Weights:
    if (weights := registry.encoders[name].weights) is None:
        raise UserError(f"The encoder {name} was registered without pretrained weights.")
    return weights


def locate(name: str, local_file: str | None = None) -> Path:
    """The encoder's weight file, downloaded on first use."""
    if local_file:
        return Path(local_file).expanduser()
    encoder = _of(name)
    # The hub's client takes long to import, so its answer for a pinned commit is noted.
    note = cache_dir() / "encoders" / digest(f"{encoder.repository}@{encoder.revision}".encode())
    is_pinned = re.fullmatch("[0-9a-f]{40}", encoder.revision)
    if is_pinned and note.is_file() and (known := Path(os.fsdecode(note.read_bytes()))).is_file():
        return known
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        path = hf_hub_download(encoder.repository, _FILE, revision=encoder.revision)
    except Exception as error:  # the hub's client passes on its HTTP library's own errors
        raise UserError(
            f"The pretrained weights of {name} could not be downloaded ({error}).\n"
            f"Fetch https://huggingface.co/{encoder.repository}/resolve/{encoder.revision}/{_FILE} "
            "and give its path as --config.model.encoder_weights to train, or --encoder-weights to "
            "the other commands."
        ) from error
    with contextlib.suppress(OSError):  # the cache may be read-only
        write_bytes(note, os.fsencode(path))
    return Path(path)


def load(name: str, shapes: dict[str, Any], local_file: str | None = None) -> dict[str, Any]:
    """Fills `shapes`, the encoder's variables as `jax.eval_shape` gives them."""
    path, variables = locate(name, local_file), {}
    try:
        tensors = safetensors.numpy.load_file(path)
        for key, wanted in flatten_dict(shapes).items():
            _, *layers, leaf = key
            if leaf in _TORCH_LEAVES:
                source = f"{_of(name).torch_name('.'.join(layers))}.{_TORCH_LEAVES[leaf]}"
            else:
                source = _of(name).torch_name(".".join([*layers, leaf]))
            array = tensors[source]
            if leaf == "kernel":  # PyTorch has [outputs, inputs, *space]
                array = array.transpose(*range(2, array.ndim), 1, 0)
            variables[key] = np.ascontiguousarray(array, np.float32).reshape(wanted.shape)
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{path} does not hold the weights of {name} ({type(error).__name__}: {error}). "
            f"Use a safetensors file with the layers of {_of(name).repository}."
        ) from error
    return unflatten_dict(variables)
