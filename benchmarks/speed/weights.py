"""Writes one set of random weights for a case's network, in jaxsod's form and in its twin's."""

import pickle

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict, unflatten_dict

from benchmarks import twins
from benchmarks.speed.cases import Case, given_case
from jaxsod import ops, runtime
from jaxsod.models import Network, Variables, initial_variables


def plausible_variables(case: Case) -> Variables:
    """Random, but with activations of a trained network's size, so that outputs can be compared."""
    config = case.config().model
    params = flatten_dict(initial_variables(config))
    for path in params:
        if path[-3:] == ("conv3", "norm", "scale"):  # whole residual branches amplify rounding
            params[path] = np.full(params[path].shape, 0.2, np.float32)
        elif path[0] == "batch_stats":
            params[path] = np.zeros(params[path].shape, np.float32)
    variables = unflatten_dict(params)

    def statistics(variables: Variables, images: np.ndarray) -> Variables:
        _, moved = Network(config).apply(variables, images, train=True, mutable="batch_stats")
        return jax.tree.map(lambda tenth: 10 * tenth, moved)

    with ops.plain():
        return jax.device_get(variables | jax.jit(statistics)(variables, case.examples()["image"]))


if __name__ == "__main__":
    case = given_case()
    runtime.cache_compilations()
    variables = plausible_variables(case)
    case.file("pickle").write_bytes(pickle.dumps(variables))
    torch.save(
        twins.of_case(case.network, case.narrow).load_variables(variables).state_dict(),
        case.file("pt"),
    )
