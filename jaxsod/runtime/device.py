"""Every choice that depends on the device."""

import contextlib
import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp


def is_cpu() -> bool:
    return jax.default_backend() == "cpu"


def is_cpu_chosen() -> bool:
    """Whether `jax.default_device` has moved the work to a CPU, whatever else the host has."""
    chosen = jax.config.values["jax_default_device"]
    return getattr(chosen, "platform", chosen) == "cpu"


def will_be_cpu() -> bool:
    """As far as can be told before JAX starts, which the allocator's settings must precede."""
    if platforms := jax.config.values["jax_platforms"]:
        return platforms == "cpu"
    drivers = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd", "/dev/accel0")  # WSL, AMD and TPU too
    return not any(Path(driver).exists() for driver in drivers)


def reserve_no_memory() -> None:
    """Has JAX take a GPU's memory as it is needed, and not three quarters of it at the start."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def fast_dtype() -> Any:
    """bfloat16 on GPUs of compute capability 8 and up."""
    device = jax.local_devices()[0]
    capability = getattr(device, "compute_capability", "0") if device.platform == "gpu" else "0"
    major = capability.partition(".")[0]  # AMD's are names, such as "gfx90a"
    return jnp.dtype("bfloat16" if major.isdigit() and int(major) >= 8 else "float32")


def inference_dtype() -> Any:
    """`fast_dtype`, unless JAXSOD_PRECISION is "float32"."""
    return jnp.dtype("float32") if os.environ.get("JAXSOD_PRECISION") == "float32" else fast_dtype()


def true_float32() -> contextlib.AbstractContextManager[Any]:
    """Left alone, a GPU rounds the factors of float32 products to 10 bits."""
    return contextlib.nullcontext() if is_cpu() else jax.default_matmul_precision("float32")


def inference_batch_size() -> int:
    """A CPU gains nothing from batches, and is kept busiest by two single images at once."""
    return 1 if is_cpu() else 8


def tile_batch_size() -> int:
    """Few enough on a CPU that their features stay in its caches."""
    return 2 if is_cpu() else 32


def donates_state() -> bool:
    """On a CPU, XLA would first copy every weight that it is to overwrite."""
    return not is_cpu()


def steps_ahead() -> int:
    """How many steps may be queued before the first one's loss is read, so that none waits.

    A CPU would gain nothing by that, and would hold the working memory of them all.
    """
    return 0 if is_cpu() else 8


def leaves_cores_free() -> bool:
    """Whether the host's cores have time to spare for worker processes."""
    return not is_cpu()


def compiler_options() -> dict[str, Any]:
    """On a CPU, lets loops use AVX-512, which XLA avoids."""
    return {"xla_cpu_prefer_vector_width": 512} if is_cpu() else {}
