"""ONNX graphs written as expressions. Python's operators add nodes, and numbers and arrays become constants."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

_TO_THE_END = np.iinfo(np.int64).max


class Graph:
    """Collects nodes. Those of a loop or a branch go to a subgraph, which sees everything made before it."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple[Any, ...], onnx.TensorProto] = {}
        self._numbers = count()

    def fresh(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self, f"t{next(self._numbers)}", dtype)

    def constant(self, value: Any, dtype: DTypeLike = np.int64) -> "Tensor":
        array = np.asarray(value, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self.fresh(dtype).name)
        return Tensor(self, self.constants[key].name, dtype)

    def add(
        self, op: str, inputs: Sequence["Tensor"], outputs: Sequence[DTypeLike], **attributes: Any
    ) -> list["Tensor"]:
        results = [self.fresh(dtype) for dtype in outputs]
        sources, targets = [x.name for x in inputs], [y.name for y in results]
        # onnxruntime 1.20 names fused nodes after these, and refuses the graph if two of its own names then clash.
        self.nodes.append(helper.make_node(op, sources, targets, name=targets[0], **attributes))
        return results

    def subgraph(self, body: Callable[..., Sequence["Tensor"]], inputs: Sequence["Tensor"] = ()) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        outputs = [result.op("Identity") for result in body(*inputs)]  # an output must be made in its own graph
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(nodes, "body", [x.declared() for x in inputs], [y.declared() for y in outputs])


class Tensor:
    """A value in a graph. As in numpy, `//` and `>>` round down, for whole numbers held in floats too."""

    def __init__(self, graph: Graph, name: str, dtype: DTypeLike) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def declared(self, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), shape)

    def like(self, value: Any) -> "Tensor":
        return value if isinstance(value, Tensor) else self.graph.constant(value, self.dtype)

    def widened(self, array: np.ndarray) -> "Tensor":
        """A constant of this tensor's type, which the file keeps in the array's own, narrower one."""
        return self.graph.constant(array, array.dtype).cast(self.dtype)

    def op(self, name: str, *operands: Any, gives: DTypeLike | None = None, **attributes: Any) -> "Tensor":
        """Apply an operator. Plain operands, and the result unless `gives` says otherwise, have this tensor's type."""
        inputs = [self, *map(self.like, operands)]
        return self.graph.add(name, inputs, [self.dtype if gives is None else gives], **attributes)[0]

    def _arranged(self, name: str, *operands: Any, **attributes: Any) -> "Tensor":
        """Apply an operator whose other operands are axes, sizes or indices."""
        return self.op(name, *(x if isinstance(x, Tensor) else self.graph.constant(x) for x in operands), **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)

    def __mod__(self, other: Any) -> "Tensor":
        return self.op("Mod", other)

    def __floordiv__(self, other: Any) -> "Tensor":
        return (self - self % other).op("Div", other)  # Div alone rounds towards zero

    def __rshift__(self, bits: int) -> "Tensor":
        return (self * 0.5**bits).op("Floor") if self.dtype.kind == "f" else self // (1 << bits)

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def __gt__(self, other: Any) -> "Tensor":
        return self.op("Greater", other, gives=bool)

    def __ge__(self, other: Any) -> "Tensor":
        return self.op("GreaterOrEqual", other, gives=bool)

    def __lt__(self, other: Any) -> "Tensor":
        return self.op("Less", other, gives=bool)

    def equals(self, other: Any) -> "Tensor":
        return self.op("Equal", other, gives=bool)

    def __and__(self, other: Any) -> "Tensor":
        return self.op("And", other)

    def __or__(self, other: Any) -> "Tensor":
        return self.op("Or", other)

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __getitem__(self, key: Any) -> "Tensor":
        """Slices, and None for a new axis."""
        parts = key if isinstance(key, tuple) else (key,)
        added = [axis for axis, part in enumerate(parts) if part is None]
        cuts = [
            (part.start or 0, _TO_THE_END if part.stop is None else part.stop, axis)
            for axis, part in enumerate(parts)
            if part is not None and (part.start or part.stop is not None)
        ]
        result = self._arranged("Unsqueeze", added) if added else self
        return result._arranged("Slice", *map(self._vector, zip(*cuts, strict=True))) if cuts else result

    def _vector(self, numbers: Sequence[Any]) -> "Tensor":
        """Join whole numbers, of which some may be known only when the graph runs."""
        if any(isinstance(number, Tensor) for number in numbers):
            return concat([n[None] if isinstance(n, Tensor) else self.graph.constant([n]) for n in numbers])
        return self.graph.constant(numbers)

    def cast(self, dtype: DTypeLike) -> "Tensor":
        return self.op("Cast", gives=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def size(self, axis: int = 0) -> "Tensor":
        return self.op("Shape", gives=np.int64).take(axis)

    def reshape(self, *shape: int) -> "Tensor":
        """A 0 keeps that axis's size."""
        return self._arranged("Reshape", shape)

    def transpose(self, *axes: int) -> "Tensor":
        return self.op("Transpose", perm=axes)

    def repeat_edges(self, top: int, bottom: int, left: int, right: int) -> "Tensor":
        """Pad pictures of (count, channels, height, width)."""
        return self._arranged("Pad", [0, 0, top, left, 0, 0, bottom, right], mode="edge")

    def pad(self, before: Sequence[int], after: Sequence[int]) -> "Tensor":
        """Add this many zeros along each axis."""
        return self._arranged("Pad", [*before, *after])

    def take(self, indices: Any, axis: int = 0) -> "Tensor":
        return self._arranged("Gather", indices, axis=axis)

    def look_up(self, indices: "Tensor") -> "Tensor":
        """`take` from a vector, several times faster for many indices."""
        return self.op("GatherElements", indices.reshape(-1)).op("Reshape", indices.op("Shape", gives=np.int64))

    def keep(self, mask: "Tensor") -> "Tensor":
        return self.op("Compress", mask, axis=0)

    def minimum(self, other: Any) -> "Tensor":
        return self.op("Min", other)

    def maximum(self, other: Any) -> "Tensor":
        return self.op("Max", other)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.minimum(high).maximum(low)

    def sum(self, axis: int) -> "Tensor":
        return self._arranged("ReduceSum", [axis], keepdims=0)

    def running_sum(self, axis: int) -> "Tensor":
        return self._arranged("CumSum", axis)

    def max(self, axis: int) -> "Tensor":
        return self.op("ReduceMax", axes=[axis], keepdims=0)

    def any(self, axis: int) -> "Tensor":
        return self.cast(np.float32).sum(axis) > 0

    def best(self, most: "int | Tensor") -> "Tensor":
        """The indices of a vector's greatest items, greatest first; of equal items, the earlier."""
        return self.graph.add("TopK", [self, self.size().minimum(most)[None]], [self.dtype, np.int64])[1]


def concat(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=axis)


def columns(*vectors: Tensor) -> Tensor:
    return concat([vector[:, None] for vector in vectors], axis=1)


def unstack(tensor: Tensor, count: int, axis: int) -> list[Tensor]:
    return [tensor.take(index, axis) for index in range(count)]


def arange(stop: Tensor) -> Tensor:
    return stop.like(0).op("Range", stop, 1)
