"""Where jaxsod's time goes in the CPU rows, and how much of it the matrix products must take.

    python -m benchmarks.speed.profile [aanet:train:8 sdcnet:infer:1 ...]

The limit is the arithmetic that jaxsod really does, at XLA's rate for a large float32 product.
Shares are taken on one core, where operations barely overlap.
"""

import collections
import math
import os
import pickle
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import core

from benchmarks.speed import side_jaxsod
from benchmarks.speed.cases import Case, median_seconds
from benchmarks.speed.networks import write_weights
from jaxsod import runtime

CASES = [f"{network}:{job}" for network in ("aanet", "sdcnet") for job in ("train:8", "infer:1")]
# An operation's kind, by the end of the name that JAX gave it.
KINDS = {"Products": r"dot_general", "Sparse sums": r"_weighted_sum\)[^()]*", "Other": r""}


def product_flops(jaxpr: Any) -> int:
    total = 0
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            (summed, _), _ = equation.params["dimension_numbers"]
            depth = math.prod(equation.invars[0].aval.shape[axis] for axis in summed)
            total += 2 * depth * equation.outvars[0].aval.size
        total += sum(map(product_flops, core.jaxprs_in_params(equation.params)))
    return total


def seconds_by_operation(compiled: Any, arguments: tuple, folder: Path) -> dict[str, float]:
    """By JAX's name for each operation. Calls are left out, since their parts are counted."""
    pattern = r'^\s*(?:ROOT )?%?(\S+) = .*? (?!call\()[\w-]+\(%(?:.*op_name="([^"]*)")?'
    names = dict(re.findall(pattern, compiled.as_text(), re.MULTILINE))
    jax.block_until_ready(compiled(*arguments))
    print("timing", file=sys.stderr)
    with jax.profiler.trace(folder):
        jax.block_until_ready(compiled(*arguments))
    trace = jax.profiler.ProfileData.from_file(str(next(folder.rglob("*.xplane.pb"))))
    seconds: dict[str, float] = collections.defaultdict(float)
    for event in (e for plane in trace.planes for line in plane.lines for e in line.events):
        operation = event.name.removeprefix("end: ")
        if operation in names:
            seconds[names[operation]] += (
                event.start_ns / 1e9 * (-1 if operation == event.name else 1)
            )
    return seconds


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    runtime.keep_freed_memory()
    runtime.cache_compilations()
    square = jax.numpy.asarray(np.random.default_rng(0).random((2048, 2048), np.float32))
    rate = 2 * 2048**3 / median_seconds(lambda: (square @ square).block_until_ready())
    print(f"One core multiplies at {rate / 1e9:.0f} GFLOP/s.\n")
    print(f"| Row | GFLOP | Limit on two cores | {' | '.join(KINDS)} |\n|---{'|--:' * 5}|")
    with tempfile.TemporaryDirectory() as folder:
        for number, (network, job, batch) in enumerate(c.split(":") for c in sys.argv[1:] or CASES):
            case = Case.recipe(network, job == "train", "cpu", Path(folder), batch=int(batch))
            print(f"preparing {case}", file=sys.stderr)
            write_weights(case)
            variables = pickle.loads(case.file("pickle").read_bytes())
            function, arguments = side_jaxsod.program(case, variables)
            traced = function.trace(*arguments)
            flops, shares = product_flops(traced.jaxpr), dict.fromkeys(KINDS, 0.0)
            spent = seconds_by_operation(
                traced.lower().compile(), arguments, Path(folder, str(number))
            )
            for name, seconds in spent.items():
                kind = next(kind for kind, end in KINDS.items() if re.search(f"{end}$", name))
                shares[kind] += seconds / sum(spent.values())
            cells = " | ".join(f"{share:.0%}" for share in shares.values())
            print(
                f"| {case} | {flops / 1e9:.0f} | {flops / rate / 2:.3g} s | {cells} |", flush=True
            )


if __name__ == "__main__":
    main()
