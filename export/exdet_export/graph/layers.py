"""A model's convolution layers, in float32 that holds whole numbers."""

import numpy as np

from exdet.errors import ExdetError
from exdet.layout import GAIN_SHIFT, MAX_ACTIVATION, Operation
from exdet_export.graph.tensor import Tensor
from exdet_export.layers import StoredLayer

_EXACT = 1 << 24  # float32 holds every whole number up to this
_WRAP = 1 << 16


def run_layers(
    inputs: Tensor, size: tuple[int, int], layers: list[StoredLayer]
) -> list[tuple[Tensor, tuple[int, int]]]:
    """Every tensor, as (count, depth, rows, columns), with its rows and columns."""
    tensors = [(inputs, size)]
    for index, layer in enumerate(layers):
        _require_exact(layer)
        names = "kernel", "stride", "padding", "outputs", "back", "skip", "operation", "shift"
        kernel, stride, padding, outputs, back, skip, operation, shift = (int(layer.record[name]) for name in names)
        source, source_size = tensors[index - back]
        rows, columns = ((side + 2 * padding - kernel) // stride + 1 for side in source_size)
        filters = source.widened(layer.weights.reshape(kernel, kernel, -1, outputs).transpose(3, 2, 0, 1))
        groups = outputs if operation == Operation.DEPTHWISE else 1
        sums = source.op("Conv", filters, layer.factors[0], strides=[stride] * 2, pads=[padding] * 4, group=groups)
        if operation == Operation.WRAPPING:
            scaled = (sums - ((sums + _WRAP // 2) >> 16) * _WRAP) * 0.5**shift
        else:
            # Limiting the sums first changes nothing, and keeps a runtime from folding the gains into the filters.
            gains = layer.factors[1:, :, None, None] * 0.5**GAIN_SHIFT
            scaled = sums.op("Clip", -_EXACT, _EXACT) * gains[0]
            if skip:
                skipped, skipped_size = tensors[skip]
                if skipped_size != (rows, columns):
                    skipped = skipped.take(np.arange(rows) // 2, axis=2).take(np.arange(columns) // 2, axis=3)
                scaled = scaled + skipped * gains[1]
        tensors.append((scaled.op("Clip", 0, MAX_ACTIVATION).op("Floor"), (rows, columns)))
    return tensors


def _require_exact(layer: StoredLayer) -> None:
    """A product too large for float32 is clipped anyway, unless the runtime's int32 wraps or a skip cancels it."""
    factors = np.abs(layer.factors.astype(float))
    most = np.abs(layer.weights.astype(float)).sum(axis=0) * MAX_ACTIVATION + factors[0]
    skipped = factors[2] * MAX_ACTIVATION if len(factors) > 2 else 0
    is_exact = (most + _WRAP <= _EXACT) & (skipped + ((MAX_ACTIVATION + 1) << GAIN_SHIFT) <= _EXACT)
    if len(factors) > 1:
        is_exact &= most * factors[1] + skipped < 1 << 31
    if not is_exact.all():
        raise ExdetError("the model's filters are too large for ONNX's float32 to be exact; export it for a device")
