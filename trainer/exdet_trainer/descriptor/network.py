"""The descriptor's layers in real numbers, forwards and backwards, on a fixed number of patches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exdet.layout import PATCH_DEPTH
from exdet_export.classifier import Patch
from exdet_trainer.kernels import kernels

STRETCH = 2048  # positions summed at a time, which stay in cache


@dataclass(frozen=True)
class Shape:
    kernel: int
    stride: int
    padding: int
    outputs: int


class Matrix(NamedTuple):
    """A view of an array through tables of offsets, which makes a convolution a matrix product without a copy."""

    values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray  # of a product's result, the first of each 16


def multiply(out: Matrix, a: Matrix, b: np.ndarray, b_rows: np.ndarray, biases: np.ndarray | None = None) -> None:
    """`out += a @ b`, or with biases, `out = relu(a @ b + biases)`."""
    sizes = len(out.rows), len(out.columns), len(a.columns)
    activation = (b, False) if biases is None else (biases, True)
    kernels().multiply(*out, *a, b, b_rows, *sizes, *activation)


class Layer:
    """One convolution's buffers, and the offsets by which the `multiply` kernel walks them."""

    def __init__(self, shape: Shape, inputs: np.ndarray, border: int) -> None:
        count, height, width, depth = inputs.shape  # with its padding
        rows, columns = ((side - shape.kernel) // shape.stride + 1 for side in (height, width))
        self.shape, self.inputs = shape, inputs
        self.outputs = np.zeros((count, rows + 2 * border, columns + 2 * border, shape.outputs), np.float32)
        self.gradients = np.zeros_like(self.outputs)
        at, out_at = (np.arange(a.size, dtype=np.int32).reshape(a.shape) for a in (inputs, self.outputs))
        self._corners = at[:, :: shape.stride, :: shape.stride, 0][:, :rows, :columns].flatten()
        self._taps = at[0, : shape.kernel, : shape.kernel].flatten()
        self._places = out_at[:, border : border + rows, border : border + columns, 0].flatten()
        self._channels = np.arange(shape.outputs, dtype=np.int32)
        self._weight_rows = np.arange(len(self._taps), dtype=np.int32) * shape.outputs
        self._blocks, self._tap_blocks = self._channels[::16].copy(), self._taps[::16].copy()
        self.fan_in = shape.kernel**2 * depth

    def forward(self, weights: np.ndarray, biases: np.ndarray) -> None:
        outputs, windows = (
            Matrix(self.outputs, self._places, self._blocks),
            Matrix(self.inputs, self._corners, self._taps),
        )
        multiply(outputs, windows, weights, self._weight_rows, biases)

    def backward(self, weights: np.ndarray, below: "Layer | None") -> list[np.ndarray]:
        """From `gradients`, the gradients of the weights and biases; and set those of the layer below."""
        depth = self.shape.outputs
        of_weights, of_biases = np.zeros_like(weights), np.empty(depth, np.float32)
        kernels().pass_active(self.gradients, self.outputs, self.outputs.size // depth, depth, of_biases)
        for start in range(0, len(self._places), STRETCH):
            corners, places = self._corners[start : start + STRETCH], self._places[start : start + STRETCH]
            windows_transposed = Matrix(self.inputs, self._taps, corners)
            multiply(Matrix(of_weights, self._weight_rows, self._blocks), windows_transposed, self.gradients, places)
        if below:
            below.gradients.fill(0)
            of_windows = Matrix(below.gradients, self._corners, self._tap_blocks)
            of_outputs = Matrix(self.gradients, self._places, self._channels)
            multiply(of_windows, of_outputs, np.ascontiguousarray(weights.T), self._channels * len(self._taps))
        return [of_weights, of_biases]

    def windows(self) -> np.ndarray:
        """What the filters see at each position, as rows."""
        return self.inputs.ravel()[self._corners[:, None] + self._taps]


class Network:
    """Buffers for one thread. Parameters are a list: each layer's weights, of (fan-in, outputs), then its biases."""

    def __init__(self, patch: Patch, shapes: tuple[Shape, ...], count: int) -> None:
        self.inputs = np.zeros((count, patch.height // 2, patch.width // 2, PATCH_DEPTH), np.float32)
        self.layers: list[Layer] = []
        for shape, border in zip(shapes, [*(shape.padding for shape in shapes[1:]), 0], strict=True):
            self.layers.append(Layer(shape, self.layers[-1].outputs if self.layers else self.inputs, border))

    def forward(self, parameters: list[np.ndarray]) -> np.ndarray:
        """The descriptors of `inputs`, as rows."""
        for index, layer in enumerate(self.layers):
            layer.forward(*parameters[2 * index : 2 * index + 2])
        return self.layers[-1].outputs.reshape(len(self.inputs), -1)

    def backward(self, parameters: list[np.ndarray], of_descriptors: np.ndarray) -> list[np.ndarray]:
        self.layers[-1].gradients[:] = of_descriptors.reshape(self.layers[-1].gradients.shape)
        gradients: list[np.ndarray] = []
        for index, layer in reversed(list(enumerate(self.layers))):
            gradients[:0] = layer.backward(parameters[2 * index], self.layers[index - 1] if index else None)
        return gradients
