"""From a function of a batch of images to an ONNX model."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from onnx import helper

from jaxsod import __version__, ops
from jaxsod.errors import UserError
from jaxsod.inference.onnx.graph import BATCH, OPSET, Graph, Value, element_type, has_batch
from jaxsod.inference.onnx.primitives import RULES

_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint")
# What every layer does to its weights. JAX would compile each of these for each shape.
_IN_NUMPY: dict[str, Any] = {
    "add": np.add,
    "convert_element_type": np.asarray,
    "mul": np.multiply,
    "rsqrt": lambda x: x**-0.5,
    "sub": np.subtract,
}
_IR_VERSION = 8  # the oldest that holds the opset, so that old runtimes open the file


def translate(function: Callable[[Any, jax.Array], jax.Array], weights: Any, size: int) -> bytes:
    """`function(weights, image)` gives `mask`."""
    image, graph = jax.ShapeDtypeStruct((BATCH, size, size, 3), np.uint8), Graph("image")
    with ops.plain():  # the lowerings suit XLA on this host, and not the file's runtime
        traced = jax.make_jaxpr(function)(weights, image)
    (mask,) = _run(graph, traced, [*map(np.asarray, jax.tree.leaves(weights)), "image"])
    graph.nodes.append(helper.make_node("Identity", [str(mask)], ["mask"]))
    ends = (
        [helper.make_tensor_value_info(name, element_type(dtype), ["batch", size, size, *rest])]
        for name, dtype, rest in (("image", np.uint8, [3]), ("mask", np.float32, []))
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "jaxsod", next(ends), next(ends), graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="jaxsod",
        producer_version=__version__,
    )
    onnx.checker.check_model(content := model.SerializeToString())
    return content


def _run(graph: Graph, program: Any, inputs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    values = dict(
        zip((*jaxpr.constvars, *jaxpr.invars), (*map(np.asarray, constants), *inputs), strict=True)
    )

    def read(atom: Any) -> Value:
        return np.asarray(atom.val, atom.aval.dtype) if hasattr(atom, "val") else values[atom]

    for equation in jaxpr.eqns:
        results = _apply(graph, equation, list(map(read, equation.invars)))
        values.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _folded(equation: Any, inputs: list[Any]) -> Any:
    """The result of an equation on constants."""
    primitive, params = equation.primitive, equation.params
    if primitive.name in _IN_NUMPY:
        return np.asarray(_IN_NUMPY[primitive.name](*inputs), equation.outvars[0].aval.dtype)
    if primitive.name == "broadcast_in_dim":
        new = [a for a in range(len(params["shape"])) if a not in params["broadcast_dimensions"]]
        return np.broadcast_to(np.expand_dims(inputs[0], new), params["shape"])
    return jax.tree.map(np.asarray, primitive.bind(*map(jax.numpy.asarray, inputs), **params))


def _apply(graph: Graph, equation: Any, inputs: list[Value]) -> list[Value]:
    primitive, params = equation.primitive, equation.params
    if primitive.name in _CALLS:
        return _run(graph, params.get("jaxpr") or params["call_jaxpr"], inputs)
    is_fixed = not any(isinstance(value, str) for value in inputs)
    results: Any
    if is_fixed and not any(has_batch(result.aval.shape) for result in equation.outvars):
        results = _folded(equation, inputs)
    else:
        try:
            if primitive.name not in RULES:
                raise NotImplementedError("any arguments")
            results = RULES[primitive.name](graph, equation, *inputs)
        except NotImplementedError as error:
            raise UserError(
                f"The network uses JAX's {primitive.name}, which cannot be written as ONNX with "
                f"{error}. Express that step with other operations."
            ) from error
    return list(results) if primitive.multiple_results else [results]
