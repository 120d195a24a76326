"""Turn a patch into its descriptor, a grid of regions: with the model's learned filters, or in a fixed way."""

import numpy as np

from exdet.kernels.descriptor.convolution import GRID_COPIES, convolve, convolved
from exdet.kernels.descriptor.edges import find_edges, match_edges
from exdet.kernels.descriptor.gradients import find_gradients, plane_bytes
from exdet.kernels.descriptor.patch import patch_bytes
from exdet.kernels.descriptor.regions import describe_regions
from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.records import BIASES, LAYERS, WEIGHTS, header_of, rounded_up, section
from exdet.layout import LAYER, PATCH_DEPTH, Descriptor


@kernel
def grid_bytes(model: Bytes) -> int:
    """Room for the patch, for any layer's output, or for a fixed descriptor and its planes."""
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    width, height, most = header.patch_width >> 1, header.patch_height >> 1, patch_bytes(header)
    if header.descriptor != Descriptor.LEARNED.value:
        most = header.descriptor_bytes + 7 * plane_bytes(header)
    for index in range(header.layers):
        width, height = convolved(width, layers[index]), convolved(height, layers[index])
        most = max(most, (width + 2) * (height + 2) * layers[index].outputs)
    return GRID_COPIES * rounded_up(most, 64)


@kernel
def _describe_fixed(model: Bytes, patch: Bytes, descriptor: Bytes) -> None:
    """An edge map takes the place of the patch."""
    header = header_of(model)
    plane, across = plane_bytes(header), as_type(descriptor + header.descriptor_bytes, np.int8)
    down, scratch = across + plane, descriptor + (header.descriptor_bytes + 2 * plane)
    find_gradients(header, patch, scratch, across, down)
    if header.descriptor == Descriptor.EDGES.value:
        find_edges(model, across, down, as_type(scratch, np.int32), patch)
        match_edges(model, patch, descriptor)
    else:
        describe_regions(header, patch, across, down, descriptor)


@kernel
def describe(model: Bytes, patch: Bytes, spare: Bytes) -> Bytes:
    """The descriptor, in one of the two buffers. Each is `grid_bytes` long, and both are overwritten."""
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    if header.descriptor != Descriptor.LEARNED.value:
        _describe_fixed(model, patch, spare)
        return spare
    weights, biases = as_type(section(model, WEIGHTS), np.int8), as_type(section(model, BIASES), np.int16)
    grid, width, height, depth = patch, header.patch_width >> 1, header.patch_height >> 1, PATCH_DEPTH
    for index in range(header.layers):
        layer = layers[index]
        border = layers[index + 1].padding if index + 1 < header.layers else 0
        convolve(layer, weights, biases, grid, width, height, depth, spare, border)
        weights += layer.kernel * layer.kernel * depth * layer.outputs
        biases += layer.outputs
        grid, spare = spare, grid
        width, height, depth = convolved(width, layer), convolved(height, layer), layer.outputs
    return grid
