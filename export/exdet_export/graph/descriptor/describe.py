"""Turn patches into descriptors: with the model's learned filters, or in a fixed way."""

import numpy as np

from exdet.errors import ExdetError
from exdet.layout import MAX_ACTIVATION, PATCH_DEPTH, REGION_BYTES, Descriptor
from exdet.model import Model
from exdet_export.graph.descriptor.patch import Patches
from exdet_export.graph.descriptor.regions import mean_directions, pooled_channels
from exdet_export.graph.tensor import Tensor

_EXACT = 1 << 24  # float32 holds every whole number up to this
_WRAP = 1 << 16


def describe(patches: Patches, model: Model) -> Tensor:
    """float32 (count, regions, REGION_BYTES)."""
    match model.header["descriptor"]:
        case Descriptor.LEARNED:
            grid = _filtered(patches.packed(), model)
        case Descriptor.DIRECTIONS:
            grid = mean_directions(patches, model.header)
        case Descriptor.CHANNELS:
            grid = pooled_channels(patches, model.header)
        case _:
            raise ExdetError(
                "an SFEC model has no ONNX form, as ONNX has no distance transform for its edge maps;"
                " export it for a device, or train with another method"
            )
    return grid.transpose(0, 2, 3, 1).reshape(0, model.header["descriptor_bytes"] // REGION_BYTES, REGION_BYTES)


def _filtered(grid: Tensor, model: Model) -> Tensor:
    weights, biases, depth = model["weights"], model["biases"], PATCH_DEPTH
    for kernel, stride, padding, outputs, shift in model["layers"].tolist():
        own, weights = np.split(weights, [kernel * kernel * depth * outputs])
        own_biases, biases = np.split(biases, [outputs])
        # The file has blocks of 16 outputs, and in each a pair of inputs at a time.
        filters = own.reshape(outputs // 16, -1, 16, 2).swapaxes(1, 2).reshape(outputs, kernel, kernel, depth)
        if np.abs(filters.astype(int)).sum(axis=(1, 2, 3)).max() * MAX_ACTIVATION + _WRAP > _EXACT:
            raise ExdetError("the model's filters are too large for ONNX's float32 to be exact; export it for a device")
        operands = grid.widened(filters.transpose(0, 3, 1, 2)), own_biases
        sums = grid.op("Conv", *operands, strides=[stride] * 2, pads=[padding] * 4)
        wrapped = sums - ((sums + _WRAP // 2) >> 16) * _WRAP  # as the runtime's int16 does
        grid, depth = (wrapped >> shift).clip(0, MAX_ACTIVATION), outputs
    return grid
