"""Joining the other hosts of a run."""

import os

import jax

from jaxsod.errors import UserError


def join_hosts(coordinator: str | None, count: int | None, index: int | None) -> None:
    """JAX reads what is left out from Slurm or MPI."""
    # That service takes SIGTERM for itself, and only a loop that polls it would stop.
    jax.config.update("jax_enable_preemption_service", False)
    devices = None  # under a launcher, JAX then takes the one GPU of the process's rank on its host
    if _is_alone_on_its_host() and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        devices = ()  # which leaves all of them visible
    try:
        jax.distributed.initialize(coordinator, count, index, devices)
    except ValueError as error:
        raise UserError(f"{error} Give --coordinator, --hosts and --host-index.") from error


def _is_alone_on_its_host() -> bool:
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in os.environ:
        return os.environ["OMPI_COMM_WORLD_LOCAL_SIZE"] == "1"
    tasks = int(os.environ.get("SLURM_NTASKS", "0"))
    hosts = os.environ.get("SLURM_STEP_NUM_NODES") or os.environ.get("SLURM_JOB_NUM_NODES")
    return 0 < tasks <= int(hosts or os.environ.get("SLURM_NNODES", "1"))
