"""An ONNX graph that is being written."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The batch size that programs are traced at. No other size is a multiple of this prime, so a side
# that is one grows with the batch. A symbolic size would make `len(images)` an error.
BATCH = 7919
OPSET = 18

Value = str | np.ndarray  # a tensor's name, or a constant


def has_batch(shape: Sequence[int]) -> bool:
    return any(side and side % BATCH == 0 for side in shape)


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, input_name: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._numbers = itertools.count()
        self._names: dict[tuple[Any, ...], str] = {}  # of constants, by their content
        self._batch = self.add("Shape", input_name, end=1)

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Sequences among the inputs become int64 constants."""
        output = f"{operator}_{next(self._numbers)}"
        names = [self._name(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def sides(self, shape: Sequence[int]) -> Value:
        """A shape as a tensor, in which the batch size is the input's."""
        sides = np.array(shape, np.int64)
        if not has_batch(shape):
            return sides
        per_image = np.where(sides % BATCH, 0, sides // BATCH)
        return self.add("Add", self.add("Mul", self._batch, per_image), sides - BATCH * per_image)

    def reshape(self, x: Value, shape: Sequence[int]) -> str:
        free = [-1 if has_batch([side]) else side for side in shape]
        return self.add("Reshape", x, free if free.count(-1) < 2 else self.sides(shape))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if isinstance(x, np.ndarray):
            return x.transpose(order)
        return x if list(order) == sorted(order) else self.add("Transpose", x, perm=list(order))

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        is_array = isinstance(value, np.ndarray | np.generic)
        array = np.asarray(value) if is_array else np.array(value, np.int64)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._names:
            self._names[key] = f"constant_{len(self._names)}"
            self.constants.append(numpy_helper.from_array(array, self._names[key]))
        return self._names[key]
