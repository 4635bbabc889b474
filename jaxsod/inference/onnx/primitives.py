"""JAX's primitives in ONNX's operators. A rule takes the graph, the equation and its inputs."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsod.inference.onnx.graph import BATCH, Graph, Value, element_type, has_batch

Rule = Callable[..., Value | list[Value]]

_SAME = (
    "abs add and ceil cos div erf exp floor log max min mul neg not or pow round sign sin sqrt sub "
    "tanh xor"
)
_RENAMED = {name: name.capitalize() for name in _SAME.split()} | {
    "add_any": "Add",
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
    "logistic": "Sigmoid",
}


def _in(equation: Any, index: int = 0) -> tuple[int, ...]:
    return equation.invars[index].aval.shape


def _out(equation: Any) -> tuple[int, ...]:
    return equation.outvars[0].aval.shape


def _number(equation: Any, value: float) -> np.ndarray:
    return np.array(value, equation.invars[0].aval.dtype)


def _needs(condition: Any, what: str) -> None:
    if not condition:
        raise NotImplementedError(what)


def _broadcast(g: Graph, e: Any, x: Value) -> Value:
    sides = dict(zip(e.params["broadcast_dimensions"], _in(e), strict=True))
    aligned = tuple(sides.get(axis, 1) for axis in range(len(_out(e))))
    x = x.reshape(aligned) if isinstance(x, np.ndarray) else g.reshape(x, aligned)
    return x if aligned == _out(e) else g.add("Expand", x, g.sides(_out(e)))


def _reshape(g: Graph, e: Any, x: Value) -> Value:
    order = e.params.get("dimensions") if e.primitive.name == "reshape" else None
    return g.reshape(g.transpose(x, order) if order else x, _out(e))


def _sliced(g: Graph, x: Value, shape: Any, starts: Any, stops: Any, steps: Any = None) -> Value:
    cuts = zip(starts, stops, range(len(shape)), steps or [1] * len(shape), strict=True)
    real = [cut for cut in cuts if (cut[0], cut[1], cut[3]) != (0, shape[cut[2]], 1)]
    _needs(not has_batch([shape[cut[2]] for cut in real]), "a part of the batch")
    return g.add("Slice", x, *zip(*real, strict=True)) if real else x


def _split(g: Graph, e: Any, x: Value) -> list[Value]:
    axis, shape = e.params["axis"], _in(e)
    ends = np.cumsum([0, *e.params.get("sizes", [1] * shape[axis])]).tolist()
    parts = []
    for start, stop, result in zip(ends, ends[1:], e.outvars, strict=False):
        starts, stops = [0] * len(shape), list(shape)
        starts[axis], stops[axis] = start, stop
        part = _sliced(g, x, shape, starts, stops)
        parts.append(part if "sizes" in e.params else g.reshape(part, result.aval.shape))
    return parts


def _dynamic_slice(g: Graph, e: Any, x: Value, *starts: Any) -> Value:
    _needs(not any(isinstance(start, str) for start in starts), "a slice that follows the image")
    sizes = np.array(e.params["slice_sizes"])
    first = np.clip(starts, 0, _in(e) - sizes)
    return _sliced(g, x, _in(e), first, first + sizes)


def _pad(g: Graph, e: Any, x: Value, filler: Value) -> Value:
    low, high, between = zip(*e.params["padding_config"], strict=True)
    _needs(not any(between), "padding between elements")
    return g.add("Pad", x, [*low, *high], filler)


def _select(g: Graph, e: Any, which: Value, *cases: Value) -> Value:
    _needs(e.invars[0].aval.dtype == bool, "a choice by number")
    return g.add("Where", which, cases[1], cases[0])


def _gather(g: Graph, e: Any, x: Value, indices: Value) -> Value:
    """With fixed indices, JAX itself can say which element of one image each result is."""
    shape, params = _in(e), e.params | {"fill_value": 0}
    axis = e.params["dimension_numbers"].offset_dims[:1]
    is_per_image = shape[0] == params["slice_sizes"][0] == BATCH and axis == (0,)
    _needs(isinstance(indices, np.ndarray) and is_per_image, "indices that follow the image")
    params["slice_sizes"] = (1, *params["slice_sizes"][1:])
    positions = jax.numpy.arange(math.prod(shape[1:])).reshape(1, *shape[1:])
    taken = np.asarray(e.primitive.bind(positions, indices, **params))[0]
    return g.add("Gather", g.reshape(x, (BATCH, positions.size)), taken, axis=1)


def _dot(g: Graph, e: Any, a: Value, b: Value) -> Value:
    (summed_a, summed_b), (shared_a, shared_b) = e.params["dimension_numbers"]

    def matrices(x: Value, shape: Any, shared: Any, summed: Any, is_left: bool) -> Value:
        free = [axis for axis in range(len(shape)) if axis not in (*shared, *summed)]
        rows, columns = (free, summed) if is_left else (summed, free)
        sides = [shape[axis] for axis in shared]
        sides += [math.prod(shape[axis] for axis in axes) for axes in (rows, columns)]
        x = g.transpose(x, [*shared, *rows, *columns])
        if isinstance(x, np.ndarray):
            return x.reshape(sides)
        return x if len(rows) == len(columns) == 1 else g.reshape(x, sides)

    left = matrices(a, _in(e), shared_a, summed_a, is_left=True)
    right = matrices(b, _in(e, 1), shared_b, summed_b, is_left=False)
    return g.reshape(g.add("MatMul", left, right), _out(e))


def _conv(g: Graph, e: Any, x: Value, kernel: Value) -> Value:
    p = e.params
    of_input, of_kernel, of_output = p["dimension_numbers"]
    x, kernel = g.transpose(x, of_input), g.transpose(kernel, of_kernel)
    low, high = zip(*p["padding"], strict=True)
    shared = {"dilations": p["rhs_dilation"], "group": p["feature_group_count"]}
    if max(p["lhs_dilation"]) == 1:
        y = g.add("Conv", x, kernel, strides=p["window_strides"], pads=[*low, *high], **shared)
    else:
        is_usual = max(p["window_strides"]) == p["feature_group_count"] == 1
        _needs(is_usual and isinstance(kernel, np.ndarray), "such a transposed convolution")
        assert isinstance(kernel, np.ndarray)
        reach = (np.array(kernel.shape[2:]) - 1) * p["rhs_dilation"]
        mirrored = np.flip(kernel.swapaxes(0, 1), tuple(range(2, kernel.ndim)))
        y = g.add("ConvTranspose", x, mirrored, strides=p["lhs_dilation"], **shared)
        y = g.add("Pad", y, [0, 0, *(low - reach), 0, 0, *(high - reach)])  # which crops
    return g.transpose(y, np.argsort(of_output).tolist())


def _pool(g: Graph, e: Any, x: Value) -> Value:
    p, is_max = e.params, e.primitive.name == "reduce_window_max"
    window, strides = p["window_dimensions"], p["window_strides"]
    is_spatial = len(window) == 4 and window[::3] == strides[::3] == (1, 1)
    _needs(is_spatial and max(*p["base_dilation"], *p["window_dilation"]) == 1, "such a window")
    low, high = zip(*p["padding"][1:3], strict=True)
    shape = {"kernel_shape": window[1:3], "strides": strides[1:3], "pads": [*low, *high]}
    x = g.transpose(x, (0, 3, 1, 2))
    if is_max:
        return g.transpose(g.add("MaxPool", x, **shape), (0, 2, 3, 1))
    mean = g.transpose(g.add("AveragePool", x, count_include_pad=1, **shape), (0, 2, 3, 1))
    return g.add("Mul", mean, _number(e, math.prod(window)))


def _reverse(g: Graph, e: Any, x: Value) -> Value:
    axes = e.params["dimensions"]
    return g.add("Slice", x, [-1] * len(axes), [-(2**62)] * len(axes), axes, [-1] * len(axes))


def _stack(g: Graph, e: Any, *xs: Value) -> Value:
    axis = e.params["axis"]
    return g.add("Concat", *(g.add("Unsqueeze", x, [axis]) for x in xs), axis=axis)


def _renamed(operator: str) -> Rule:
    return lambda g, e, *xs: g.add(operator, *xs)


def _reduction(operator: str) -> Rule:
    return lambda g, e, x: g.add(operator, x, e.params["axes"], keepdims=0, noop_with_empty_axes=1)


RULES: dict[str, Rule] = {
    "broadcast_in_dim": _broadcast,
    "clamp": lambda g, e, low, x, high: g.add("Min", g.add("Max", x, low), high),
    "concatenate": lambda g, e, *xs: g.add("Concat", *xs, axis=e.params["dimension"]),
    "conv_general_dilated": _conv,
    "convert_element_type": lambda g, e, x: g.add(
        "Cast", x, to=element_type(e.params["new_dtype"])
    ),
    "cumsum": lambda g, e, x: g.add("CumSum", x, e.params["axis"], reverse=e.params["reverse"]),
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "erfc": lambda g, e, x: g.add("Sub", _number(e, 1), g.add("Erf", x)),
    "expm1": lambda g, e, x: g.add("Sub", g.add("Exp", x), _number(e, 1)),
    "gather": _gather,
    "integer_pow": lambda g, e, x: g.add("Pow", x, _number(e, e.params["y"])),
    "log1p": lambda g, e, x: g.add("Log", g.add("Add", x, _number(e, 1))),
    "ne": lambda g, e, a, b: g.add("Not", g.add("Equal", a, b)),
    "pad": _pad,
    "rev": _reverse,
    "rsqrt": lambda g, e, x: g.add("Reciprocal", g.add("Sqrt", x)),
    "select_n": _select,
    "slice": lambda g, e, x: _sliced(
        g, x, _in(e), e.params["start_indices"], e.params["limit_indices"], e.params["strides"]
    ),
    "square": lambda g, e, x: g.add("Mul", x, x),
    "stack": _stack,
    "tile": lambda g, e, x: g.add("Tile", x, g.sides(e.params["reps"])),
    "transpose": lambda g, e, x: g.transpose(x, e.params["permutation"]),
}
RULES |= {name: _renamed(operator) for name, operator in _RENAMED.items()}
RULES |= {f"reduce_{n.lower()}": _reduction(f"Reduce{n}") for n in ("Sum", "Max", "Min", "Prod")}
RULES |= dict.fromkeys(("copy", "name", "stop_gradient"), _renamed("Identity"))
RULES |= dict.fromkeys(("reshape", "squeeze"), _reshape)
RULES |= dict.fromkeys(("split", "unstack"), _split)
RULES |= dict.fromkeys(("reduce_window_max", "reduce_window_sum"), _pool)
